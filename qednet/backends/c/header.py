"""The model as one C header: constant tables, and the few loops that read them."""

from dataclasses import replace
from functools import partial

from qednet.backends.c import text as c_text
from qednet.backends.c.encoder import CEncoder
from qednet.backends.c.front_end import CFrontEnd
from qednet.backends.c.graph import CGraph
from qednet.backends.hdl.templates import render
from qednet.model import Model
from qednet.model.flatten import flatten, with_margin
from qednet.model.graph import Argmax, Output
from qednet.model.margin import cell_grades, margin_range
from qednet.model.storage import origin


def c_header(model: Model, name: str) -> str:
    net, graph = model.net, flatten(model.net)
    is_vote = isinstance(graph.y, Argmax)
    if is_vote:
        graph = replace(graph, outputs=graph.outputs | {"scores": Output.spanning(graph.y.reads)})
    if net.n_classes == 2:
        graph = with_margin(graph, () if is_vote else cell_grades(model))
    encoder, program = CEncoder(model, graph), CGraph(graph, name)
    largest_index = max(program.largest_index, len(model.columns.inputs), len(net.samples), len(net.fields))
    reach = max(max(-score.low, score.high) for score in graph.y.reads) if is_vote else 1
    row_types = {"double": "double", "float": "float", "integer": "int64_t"}
    if model.front_end:
        row_types = {"window": f"{name}_stream_t"}
    elif net.samples:
        row_types["sample"] = f"{name}_sample_t"

    return render(
        "classifier.h",
        name=name,
        NAME=name.upper(),
        origin=origin(model),
        model=model,
        net=net,
        front_end=model.front_end,
        stream=model.front_end and CFrontEnd(model.front_end, name),
        port_widths=[kind.width for kind in encoder.types or net.port_types],
        encoder=encoder,
        program=program,
        is_vote=is_vote,
        y_type=f"{name}_y_t" if net.output_type else "int",
        score_bits=max(32, c_text.type_bits(-2 * reach - 1, 2 * reach + 1)),  # it holds a margin too
        margins=margin_range(model) if net.n_classes == 2 else None,
        index_type="unsigned" if largest_index < 2**16 else "uint32_t",
        row_types=row_types,
        table=partial(c_text.table, name),
        two_words=partial(c_text.two_words, name),
        integer_type=c_text.integer_type,
        string=c_text.string,
    )
