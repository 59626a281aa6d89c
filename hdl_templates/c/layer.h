{% set index, state = name + "_index_", "const " + name + "_state_ *state" %}
{% macro each_read() %}
for (${index} i = ${own}_first_(node), end = ${own}_first_((${index})(node + 1)); i != end; i++)
{%- endmacro %}
{% macro term(type) %}
{% if reads_negatives %}
const ${read_t} read = ${own}_read_(i, state);
        const ${type} value = (${type})(read < 0 ? ~(~read >> ${own}_drop_(i)) : read >> ${own}_drop_(i));
{% else %}
const ${type} value = (${type})(${own}_read_(i, state) >> ${own}_drop_(i));
{% endif %}
        const ${type} term = value * (${type})${own}_weight_(i);
{%- endmacro %}
{% if kind == "output" %}
/* ---- An output: ${own}_read_(i, state) gives its value i ---- */
{% else %}
/* ---- ${nodes[0].title[0] | upper}${nodes[0].title[1:]}${" to %d" % nodes[-1].index if nodes | length > 1 and nodes[0].role == nodes[-1].role else ""} ---- */
{% endif %}

${tables}

static inline ${read_t} ${own}_read_(${index} i, ${state})
{
    const ${index} source = ${own}_source_(i);
{% for layer, start in sources %}
    ${"if (source >= %d) " % start if start else ""}return (${read_t})
{%- if layer.first_bit is none %}${name}_${layer.name}_((${index})(source - ${start}), state);
{% else %}${name}_bit_((${index})(source - ${start} + ${layer.first_bit}), state);
{% endif %}
{% else %}
    return (void)source, (void)state, 0;
{% endfor %}
}

{% if kind != "output" %}
static inline ${value_t} ${own}_(${index} node, ${state})
{
{% if kind in ("table", "tree") %}
${outputs}
{% if kind == "table" %}
    /* What it reads are the digits of its cell, the lowest first. */
    ${index} cell = 0;
    for (${index} i = ${own}_first_((${index})(node + 1)), first = ${own}_first_(node); i-- != first;)
        cell = (${index})(cell * ${own}_radix_(i) + (${index})${own}_read_(i, state));
{% else %}
    /* Each step asks for one bit, until the way on is odd and names the cell. */
    ${index} way = ${own}_way_(node);
    while (way % 2 == 0) {
        if (${own}_read_(way / 2, state)) way = ${own}_if_high_(way / 2);
        else way = ${own}_if_low_(way / 2);
    }
    const ${index} cell = way / 2;
{% endif %}
    const ${index} width = ${own}_width_(node);
    return (${value_t})${name}_unpack_(outputs, (${index})(${own}_first_bit_(node) + cell * width), (unsigned)width);
{% elif kind == "argmax" %}
    /* The scores are listed in the tie order. */
    ${value_t} winner = -1;
    ${read_t} best = 0;
    ${each_read()} {
        const ${read_t} score = ${own}_read_(i, state);
        if (winner < 0 || score > best) {
            winner = (${value_t})${own}_place_(i);
            best = score;
        }
    }
    return winner;
{% elif in_two_words %}
    uint32_t low = ${own}_start_low_(node);
    int32_t high = (int32_t)${own}_start_high_(node);
    ${each_read()} {
        ${term("int32_t")}
        low += (uint32_t)term;
        high += (low < (uint32_t)term) - (term < 0);
    }
    return high >= 0;
{% else %}
    ${level_t} level = (${level_t})${own}_start_(node);
    ${each_read()} {
        ${term(level_t)}
        level += term;
    }
{% if kind == "threshold" %}
    return level >= 0;
{% elif kind == "equals" %}
    return level == 0;
{% elif kind == "clip" %}
    const ${value_t} high = (${value_t})${own}_high_(node);
    return level < 0 ? 0 : level > high ? high : (${value_t})level;
{% elif kind == "logarithm" %}
    const ${value_t} octave = (${value_t})${own}_octave_(node);
    ${value_t} gained = 0;
    for (; level / 2 >= octave; level /= 2) gained += octave;
    return level < 0 ? 0 : gained + (${value_t})level;
{% else %}
    return (${value_t})level;
{% endif %}
{% endif %}
}

{% endif %}
