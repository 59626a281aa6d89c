{% set index, vote = name + "_index_", layers.vote %}
/* ---- The net ----
 *
 * The entries of item i run from first_*(i) up to first_*(i + 1). The Q bits are packed into `q`.
 */

static inline int ${name}_bit_(const uint8_t *q, ${index} unit)
{
    return q[unit / 8] >> unit % 8 & 1;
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

${table("first_term", layers.first_term)}
${table("term_field", layers.terms | map(attribute="source.index"))}
${table("term_drop", layers.terms | map(attribute="drop"))}
${table("term_weight", layers.terms | map(attribute="weight"))}
{% if layers.sum_bits <= 32 %}
${table("threshold", layers.thresholds)}
{% else %}
${two_words("threshold", layers.thresholds, 32)}
{% endif %}

/* The Q-layer: whether one linear threshold unit fires. */
static inline int ${name}_unit_(${index} unit, ${name}_coder_ *code, const void *row)
{
{% set sum_t = "int" if layers.sum_bits == 16 else "int32_t" %}
    const ${index} end = ${name}_first_term_((${index})(unit + 1));
{% if layers.sum_bits <= 32 %}
    ${sum_t} sum = 0;
{% else %}
    uint32_t low = 0;
    int32_t high = 0;
{% endif %}
    for (${index} i = ${name}_first_term_(unit); i != end; i++) {
        const ${sum_t} value = (${sum_t})(code(row, ${name}_term_field_(i)) >> ${name}_term_drop_(i));
{% if layers.sum_bits <= 32 %}
        sum += value * (${sum_t})${name}_term_weight_(i);
    }
    return sum >= (${sum_t})${name}_threshold_(unit);
{% else %}
        const int32_t term = value * (int32_t)${name}_term_weight_(i);
        low += (uint32_t)term;
        high += (low < (uint32_t)term) - (term < 0);
    }
    high -= (int32_t)${name}_threshold_high_(unit);
    return high > 0 || (high == 0 && low >= ${name}_threshold_low_(unit));
{% endif %}
}

#define ${NAME}_Q_BYTES_ ${(layers.units + layers.advisers) | length // 8 + 1}

${table("first_input", layers.first_input)}
${table("input", layers.dense_inputs)}
${table("first_way", layers.first_way)}
{% if layers.steps %}
{% for key in ("unit", "if_low", "if_high") %}
${table("step_" + key, layers.steps | map(attribute=key))}
{% endfor %}
{% endif %}

/* The E-layer: the cell of one expert that a row falls in. A dense expert's inputs are the bits of its cell,
 * the lowest first. A sparse one asks for a Q bit at each step, until its way is odd and names the cell. */
static inline ${index} ${name}_cell_(${index} expert, const uint8_t *q)
{
    const ${index} first = ${name}_first_input_(expert);
    ${index} way = ${name}_first_way_(expert);
{% if layers.steps %}
    while (way % 2 == 0) {
        const ${index} step = way / 2;
        if (${name}_bit_(q, ${name}_step_unit_(step))) way = ${name}_step_if_high_(step);
        else way = ${name}_step_if_low_(step);
    }
{% endif %}
    ${index} cell = way / 2;
    for (${index} i = ${name}_first_input_((${index})(expert + 1)); i-- != first;)
        cell = (${index})(2 * cell + (${index})${name}_bit_(q, ${name}_input_(i)));
    return cell;
}

${table("output_width", layers.tables | map(attribute="width"))}
${table("first_output_bit", layers.first_output_bit)}

/* The D-layer: what one expert says. */
static inline uint16_t ${name}_output_(${index} expert, const uint8_t *q)
{
${array("uint8_t", "outputs", layers.outputs)}
    const ${index} cell = ${name}_cell_(expert, q), width = ${name}_output_width_(expert);
    const ${index} first_bit = (${index})(${name}_first_output_bit_(expert) + cell * width);
    return (uint16_t)${name}_unpack_(outputs, first_bit, (unsigned)width);
}

{% if layers.advisers %}
/* Adds each adviser's bit after the Q bits. Their tables follow those of the experts. */
static inline void ${name}_advise_(uint8_t *q)
{
    for (${index} i = 0; i != ${layers.advisers | length}; i++) {
        const ${index} bit = (${index})(i + ${layers.units | length});
        if (${name}_output_((${index})(i + ${layers.experts | length}), q)) q[bit / 8] |= (uint8_t)(1u << bit % 8);
    }
}

{% endif %}
static inline void ${name}_q_layer_(${name}_coder_ *code, const void *row, uint8_t *q)
{
    for (${index} i = 0; i != ${NAME}_Q_BYTES_; i++) q[i] = 0;
    for (${index} unit = 0; unit != ${layers.units | length}; unit++)
        if (${name}_unit_(unit, code, row)) q[unit / 8] |= (uint8_t)(1u << unit % 8);
{% if layers.advisers %}
    ${name}_advise_(q);
{% endif %}
}

{% if vote %}
{% set vote_t = "int" if layers.vote_bits == 16 else "int%d_t" % layers.vote_bits %}
${table("first_ballot", layers.first_ballot)}
${table("ballot_expert", layers.ballots | map(attribute="source.index"))}
${table("ballot_weight", layers.ballots | map(attribute="weight"))}
${table("bias", vote.scores | map(attribute="bias"))}
${table("tie_order", vote.tie_order)}

static inline ${vote_t} ${name}_votes_(${index} target, const uint8_t *q)
{
    const ${index} end = ${name}_first_ballot_((${index})(target + 1));
    ${vote_t} score = (${vote_t})${name}_bias_(target);
    for (${index} i = ${name}_first_ballot_(target); i != end; i++)
        score += (${vote_t})${name}_output_(${name}_ballot_expert_(i), q) * (${vote_t})${name}_ballot_weight_(i);
    return score;
}

/* The class of the highest score; among equals, the first in the tie order. */
static inline int ${name}_decision_(const uint8_t *q)
{
    int winner = 0;
    ${vote_t} best = 0;
    for (${index} i = 0; i != ${NAME}_CLASSES; i++) {
        const ${vote_t} score = ${name}_votes_(${name}_tie_order_(i), q);
        if (i == 0 || score > best) {
            winner = (int)${name}_tie_order_(i);
            best = score;
        }
    }
    return winner;
}
{% elif layers.boss %}
${table("radix", layers.boss.radices)}

/* The experts' outputs are the digits of the boss's cell, the first the lowest. */
static inline ${index} ${name}_deciding_cell_(const uint8_t *q)
{
    ${index} cell = 0;
    for (${index} expert = ${layers.experts | length}; expert-- != 0;)
        cell = (${index})(cell * ${name}_radix_(expert) + ${name}_output_(expert, q));
    return cell;
}

static inline int ${name}_decision_(const uint8_t *q)
{
${array("uint8_t", "classes", layers.boss_classes)}
    return (int)${name}_unpack_(classes, (${index})(${name}_deciding_cell_(q) * ${layers.boss.width}), ${layers.boss.width});
}
{% else %}
static inline ${index} ${name}_deciding_cell_(const uint8_t *q)
{
    return ${name}_cell_(0, q);
}

static inline int ${name}_decision_(const uint8_t *q)
{
    return (int)${name}_output_(0, q);
}
{% endif %}

static inline int ${name}_classify_(${name}_coder_ *code, const void *row)
{
    uint8_t q[${NAME}_Q_BYTES_];
    ${name}_q_layer_(code, row, q);
    return ${name}_decision_(q);
}

static inline int ${name}_predict_(${name}_coder_ *code, const void *row)
{
#if ${NAME}_SAVE_RAM
    return ${name}_classify_(code, row);
#else
    uint16_t codes[${NAME}_CODES];
    ${name}_encode_(code, row, codes);
    return ${name}_classify_(${name}_code_of_codes_, codes);
#endif
}
