/* ---- The parts, for a program that looks inside. Nothing above reads these. ---- */

/* Whether one unit of the Q-layer fires. */
static inline uint8_t ${name}_fires(int32_t unit, const uint16_t *codes)
{
    return (uint8_t)${name}_unit_((${name}_index_)unit, ${name}_code_of_codes_, codes);
}

/* The output of one expert. `q` holds a byte for each unit, as ${name}_fires gives it. */
static inline int32_t ${name}_expert(int32_t expert, const uint8_t *q)
{
    uint8_t bits[${NAME}_Q_BYTES_] = {0};
    for (${name}_index_ unit = 0; unit != ${layers.units | length}; unit++)
        if (q[unit]) bits[unit / 8] |= (uint8_t)(1u << unit % 8);
{% if layers.advisers %}
    ${name}_advise_(bits);
{% endif %}
    return ${name}_output_((${name}_index_)expert, bits);
}
{% if not net.samples %}

#ifndef __AVR__  /* where the table would lie in RAM */
/* code = clip(floor(value * scale) - offset, 0, 2**bits - 1), where scale is 2**(left - right).
 * After the right shift, low to high are the whole numbers that need no clipping. */
struct ${name}_field {
    int32_t input;
    uint8_t bits, right, left, has_fill;
    int64_t offset, low, high;
    double scale, fill;
};

static const struct ${name}_field ${name}_fields[${NAME}_CODES] = {
{% for f in net.fields %}
{% set cell, fill = cells[loop.index0], model.columns.inputs[f.column].fill %}
    {${f.column}, ${f.bits}, ${[cell.right, 63] | min}, ${cell.left}, ${(fill is not none) | int}, ${f.offset}, ${cell.low}, ${cell.high}, ${2.0 ** f.shift}, ${(fill or 0) | float}},
{% else %}
    {0, 0, 0, 0, 0, 0, 0, 0, 0.0, 0.0} /* this model reads nothing */
{% endfor %}
};
enum { ${name}_fields_size_ = sizeof ${name}_fields };  /* so that no compiler calls the table unused */
#endif
{% endif %}
