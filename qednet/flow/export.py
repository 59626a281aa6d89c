"""Everything that other flows can take from a saved model: Verilog, a FuseSoC core, LTU JSON and C."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from qednet._support.errors import QedError, warn
from qednet.backends.c.header import c_header
from qednet.backends.hdl.design import Real, design_files
from qednet.backends.hdl.folder import MANIFEST, MODEL, is_export, write_design
from qednet.backends.hdl.names import header_name
from qednet.backends.hdl.options import DEFAULT_CLOCK_MHZ, HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.templates import render
from qednet.backends.ltu_json import ltu_json
from qednet.model import Model
from qednet.model.storage import dumps, read_model
from qednet.targets import TargetOptions, target_of


def export_design(
    model: Model, folder: Path, options: HardwareOptions, target: TargetOptions, real: Real | None
) -> dict[str, str]:
    """Writes the files, for `target` if not for the model's own, and returns them."""
    model = replace(model, net=target.chosen(target_of(model.net)).adopt(model.net))
    files = export_files(model, options, real)
    # The hashes of the training rows go nowhere, but stay where they are if this is their build's folder.
    resident = _same_training_in(folder, model)
    stays = resident is not None and not is_export(folder)
    if resident is not None and stays:
        files[MODEL] = dumps(replace(model, evidence=resident.evidence, first=resident.first))
    beside_saved_model = stays and not (folder / MANIFEST).exists()
    write_design(folder, files, build_folder=stays)
    if beside_saved_model:
        warn(
            f"{folder / MODEL} keeps the hashes of its training rows. Export to another folder to hand it on."
        )
    elif resident is not None and not stays:
        warn(f"removed the hashes of training rows from {folder / MODEL}, since an export holds none")
    return files


def _same_training_in(folder: Path, model: Model) -> Model | None:
    """The model in the folder, if it has hashes and came from the same training."""
    with suppress(QedError):
        resident = read_model(folder / MODEL)
        if resident.evidence != resident.without_hashes().evidence == model.without_hashes().evidence:
            return resident
    return None


def export_files(model: Model, options: HardwareOptions, real: Real | None = None) -> dict[str, str]:
    """The text of each file by its relative path. `real` is as for `design_files`."""
    name, ports = options.name, Ports(model, options)
    values = ports.template_values() | {"clock_mhz": ports.options.clock_mhz or DEFAULT_CLOCK_MHZ}
    constraints = {f"{name}.sdc": render("clock.sdc", **values)}
    if not ports.clock_port:
        constraints[f"{name}_io.sdc"] = render("io.sdc", **values)
    extras = constraints | {header_name(name): c_header(model, name)}
    if not (model.front_end or model.net.output_type or ports.load):
        extras[f"{name}.ltu.json"] = ltu_json(model, options)
    design = design_files(model, ports.options, real, [f"{name}.core", *extras])
    rtl = [path for path in design if path.startswith("rtl/")]
    core = render("fusesoc.core", rtl=rtl, constraints=constraints, **values)
    return {MODEL: dumps(model.without_hashes())} | design | {f"{name}.core": core} | extras
