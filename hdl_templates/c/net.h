{% set index = name + "_index_" %}
/* ---- The net ----
 *
 * Each layer has a function that gives the value of one of its nodes. What node i reads is listed from
 * first_(i) up to first_(i + 1). Bits that several nodes read are worked out once, and kept in the state.
 */

typedef struct {
    ${name}_coder_ *code;
    const void *row;
    uint8_t bits[${program.bits // 8 + 1}];
} ${name}_state_;

static inline uint16_t ${name}_codes_(${index} field, const ${name}_state_ *state)
{
    return state->code(state->row, field);
}

static inline int ${name}_bit_(${index} place, const ${name}_state_ *state)
{
    return state->bits[place / 8] >> place % 8 & 1;
}

/* A number from a table in flash that is packed as bits. */
static inline uint32_t ${name}_unpack_(const uint8_t *bytes, ${index} first_bit, unsigned width)
{
    uint32_t number = 0;
    while (width--) {
        const ${index} bit = (${index})(first_bit + width);
        number = 2 * number + (uint8_t)(${NAME}_READ8_(bytes[bit / 8]) >> bit % 8 & 1);
    }
    return number;
}

${program.text.y | trim}

static inline void ${name}_start_(${name}_state_ *state, ${name}_coder_ *code, const void *row)
{
    state->code = code;
    state->row = row;
    for (${index} i = 0; i != sizeof state->bits; i++) state->bits[i] = 0;
{% for layer in program.kept %}
    for (${index} i = 0, place = ${layer.first_bit}; i != ${layer.nodes | length}; i++, place++)
        if (${name}_${layer.name}_(i, state)) state->bits[place / 8] |= (uint8_t)(1u << place % 8);
{% endfor %}
}

static inline ${y_type} ${name}_classify_(${name}_coder_ *code, const void *row)
{
    ${name}_state_ state;
    ${name}_start_(&state, code, row);
    return (${y_type})${name}_y_read_(0, &state);
}

static inline ${y_type} ${name}_predict_(${name}_coder_ *code, const void *row)
{
#if ${NAME}_SAVE_RAM
    return ${name}_classify_(code, row);
#else
    uint16_t codes[${NAME}_CODES];
    ${name}_encode_(code, row, codes);
    return ${name}_classify_(${name}_code_of_codes_, codes);
#endif
}
