"""Runs inside the simulator, where ChipLoader loads through cocotbext-axi. See test_loading.py."""

import cocotb
import pytest
from cocotb.task import bridge, resume
from cocotbext.axi import AxiResp

from qednet import ChipLoader, QedError
from tests.hdl.register_client import Driver


class Bus:
    """The write numbered `spoilt` has a bit wrong."""

    def __init__(self, driver, spoilt=None):
        self.master, self.writes, self.spoilt = driver.master, 0, spoilt

    @resume
    async def read(self, offset):
        return await self.master.read_dword(offset)

    @resume
    async def write(self, offset, value):
        self.writes += 1
        await self.master.write_dword(offset, value ^ (self.writes == self.spoilt))


@cocotb.test(timeout_time=10, timeout_unit="ms")
async def three_models_in_turn_with_bad_loads_between(dut):
    driver, loader = Driver(dut), ChipLoader(".")
    await driver.reset()
    driver.pause(0.3)

    async def check(model):
        assert await bridge(loader.running)(Bus(driver)) == model["id"]
        for case in model["rows"]:
            await driver.load(case)
            await driver.check(case)

    async def check_no_model():
        assert await bridge(loader.running)(Bus(driver)) is None
        response = await driver.master.read(driver.map["CLASS"]["address"], 4)
        assert (response.resp, response.data) == (AxiResp.SLVERR, b"\xff" * 4)

    first, *others = driver.cases
    await check(first)
    with pytest.raises(QedError, match=f"refused .* runs the model {first['id']:08x}"):
        await bridge(loader.load_registers)(others[0]["file"], Bus(driver, spoilt=3))
    await check(first)
    await driver.write("LOADING", 1)
    for word in loader.words(others[0]["file"])[:9]:
        await driver.write("LOAD", word)
    await driver.reset()
    await check_no_model()
    with pytest.raises(QedError, match="now has no model"):
        await bridge(loader.load_registers)(others[0]["file"], Bus(driver, spoilt=20))
    await check_no_model()
    for model in others:
        assert await bridge(loader.load_registers)(model["file"], Bus(driver)) == model["id"]
        await check(model)
