"""Runs inside the simulator, where cocotbext-axi plays both ends of the stream. See test_stream.py."""

import json
import logging
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource


class Link:
    def __init__(self, dut):
        self.dut, self.random = dut, random.Random(0)
        case = json.loads(Path("case.json").read_text())
        self.stream = case["stream"]
        self.pairs, self.short_pairs = (
            [tuple(map(bytes.fromhex, pair)) for pair in case[key]] for key in ("pairs", "short_pairs")
        )
        dut.aresetn.value = 0
        Clock(dut.axis_aclk, 10, "ns").start(start_high=False)
        self.source, self.sink = (
            end(AxiStreamBus.from_prefix(dut, prefix), dut.axis_aclk, dut.aresetn, reset_active_level=False)
            for end, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
        )
        for end in (self.source, self.sink):
            end.log.setLevel(logging.ERROR)

    async def reset(self, clocks=1):
        self.dut.aresetn.value = 0
        self.source.clear()
        for _ in range(clocks):
            await RisingEdge(self.dut.axis_aclk)
            assert self.dut.m_axis_tvalid.value == 0
        self.dut.aresetn.value = 1
        self.sink.clear()

    def pause(self, gaps, stalls):
        self.source.set_pause_generator(iter(lambda: self.random.random() < gaps, None))
        self.sink.set_pause_generator(iter(lambda: self.random.random() < stalls, None))

    def packet(self, rows):
        return self.random.choices(self.pairs, k=rows)

    async def exchange(self, packets):
        """Each packet must come back as one packet of its results, and after them nothing more."""
        for packet in packets:
            self.source.send_nowait(b"".join(row for row, _ in packet))
        for packet in packets:
            frame = await with_timeout(self.sink.recv(), 100, "us")
            assert frame.tdata == b"".join(result for _, result in packet)
        await ClockCycles(self.dut.axis_aclk, 40)
        assert self.sink.empty() and self.sink.idle() and self.dut.m_axis_tvalid.value == 0


@cocotb.test()
async def random_gaps_and_stalls(dut):
    link = Link(dut)
    await link.reset()
    for gaps, stalls in [(0.5, 0), (0, 0.5), (0.4, 0.4), (0, 0.93)]:
        link.pause(gaps, stalls)
        await link.exchange([link.packet(link.random.randint(1, 12)) for _ in range(8)])


@cocotb.test()
async def reset_in_mid_packet(dut):
    link = Link(dut)
    await link.reset()
    link.pause(0.2, 0.7)
    for clocks in range(3, 40, 4):
        link.source.send_nowait(b"".join(row for row, _ in link.packet(50)))
        await ClockCycles(dut.axis_aclk, clocks)
        await link.reset()
        await link.exchange([link.packet(5)])


@cocotb.test()
async def full_throughput_at_the_stated_latency(dut):
    link = Link(dut)
    await link.reset()
    taken, given = [], []

    async def watch():
        for clock in range(10**6):
            await RisingEdge(dut.axis_aclk)
            if dut.s_axis_tvalid.value == 1 and dut.s_axis_tready.value == 1:
                taken.append(clock)
            if dut.m_axis_tvalid.value == 1 and dut.m_axis_tready.value == 1:
                given.append(clock)

    cocotb.start_soon(watch())
    await link.exchange([link.packet(60)])
    beats = link.stream["beats"]
    assert taken == list(range(taken[0], taken[0] + 60 * beats))
    assert given == [clock + link.stream["latency"] for clock in taken[beats - 1 :: beats]]


@cocotb.test()
async def a_packet_that_ends_in_mid_row_leaves_the_next_in_step(dut):
    link = Link(dut)
    await link.reset()
    await link.exchange([[*link.packet(2), short] for short in link.short_pairs])
