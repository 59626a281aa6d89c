{% set readings, derivations = encoder.readings, encoder.derivations %}
{% set level_t = "uint%d_t" % encoder.level_bits %}
{% macro level(bits) %}
static inline ${level_t} ${name}_level${bits}_(${name}_index_ i, int negative, uint${bits}_t magnitude, int exponent)
{
    const uint${bits}_t beyond = UINT${bits}_C(3) << ${bits - 3};  /* every offset and its range */
    const int${bits}_t offset = (int${bits}_t)${name}_offset_(i);
    exponent += ${name}_shift_(i);
    if (magnitude == 0) {
        negative = 0;
    } else if (exponent >= 0) {
        magnitude = exponent > ${bits - 2} || magnitude > beyond >> exponent ? beyond : magnitude << exponent;
    } else {
        const int lost = exponent < -${bits - 1} ? ${bits - 1} : -exponent;
        magnitude = negative ? ((magnitude - 1) >> lost) + 1 : magnitude >> lost;
    }
    const int${bits}_t whole = negative ? -(int${bits}_t)magnitude : (int${bits}_t)magnitude;
    ${"" if encoder.reads_logarithms else "const "}uint${bits}_t above = whole < offset ? 0 : (uint${bits}_t)whole - (uint${bits}_t)offset;
{% if encoder.reads_logarithms %}
    const uint${bits}_t octave = ${name}_octave_(i);
    uint${bits}_t gained = 0;
    for (; octave && above / 2 >= octave; above /= 2) gained += octave;
    above += gained;
{% endif %}
    return above > ${name}_top_(i) ? ${name}_top_(i) : (${level_t})above;
}
{% endmacro %}
{% macro real(kind, bits, fraction_bits, level_bits) %}
{% set all_ones = 2 ** (bits - 1 - fraction_bits) - 1 %}
    uint${bits}_t bits = 0;
    ${name}_copy_(&bits, &row[${name}_column_(i)], sizeof *row);
    const uint${bits}_t one = UINT${bits}_C(1) << ${fraction_bits}, fraction = bits & (one - 1);
    const int power = (int)(bits >> ${fraction_bits} & ${all_ones});
    if (power == ${all_ones} && fraction) return ${name}_fill_(i);
    /* Infinity gets an exponent that no shift undoes. */
    const int exponent = power == ${all_ones} ? 2048 : (power ? power : 1) - ${all_ones // 2 + fraction_bits};
    return ${name}_level${level_bits}_(i, (int)(bits >> ${bits - 1}), power ? one | fraction : fraction, exponent);
{%- endmacro %}
/* ---- The encoder ----
 *
 * Reading i takes one value of a row to a level, clip(floor(value * 2**shift) - offset, 0, top).
{% if front_end %}
 * Each channel has one, whose level is its sample less the lowest of its type.
{% elif net.samples %}
 * Each column has one, whose level is its sample less the lowest of its type. The codes follow from those.
{% else %}
 * Each field has one, whose level is its code.
{% if encoder.reads_logarithms %}
 * If `octave` is not 0, a logarithm, which gains that much a doubling, is taken before `top` applies.
{% endif %}
{% endif %}
 */

{% for key in (("offset", "top") if front_end else ("column", "shift", "offset", "top", "fill", "refuses_nan")) %}
${table(key, readings | map(attribute=key))}
{% endfor %}
{% if encoder.reads_logarithms %}
${table("octave", readings | map(attribute="octave"))}
{% endif %}
{% if not front_end %}

/* The level of magnitude * 2**exponent, or of its negative. */
${level(64)}
{%- if encoder.float_bits == 32 %}

${level(32)}
{%- endif %}

/* Reals are taken apart as IEEE 754 bits. That is exact for every shift and under every compiler flag. */
static inline void ${name}_copy_(void *to, const void *from, unsigned size)
{
    while (size--) ((unsigned char *)to)[size] = ((const unsigned char *)from)[size];
}

static inline ${level_t} ${name}_read_float_(const float *row, ${name}_index_ i)
{
${real("float", 32, 23, encoder.float_bits)}
}

static inline ${level_t} ${name}_read_double_(const double *row, ${name}_index_ i)
{
    if (sizeof(double) == sizeof(float)) return ${name}_read_float_((const float *)(const void *)row, i);
${real("double", 64, 52, 64)}
}

static inline ${level_t} ${name}_read_integer_(const int64_t *row, ${name}_index_ i)
{
    const int64_t value = row[${name}_column_(i)];
    return ${name}_level64_(i, value < 0, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0);
}

static inline int ${name}_is_nan_(const void *real, unsigned size)
{
    uint32_t narrow = 0;
    uint64_t wide = 0;
    if (size == sizeof narrow) {
        ${name}_copy_(&narrow, real, sizeof narrow);
        return narrow << 1 > UINT32_C(0xff) << 24;
    }
    ${name}_copy_(&wide, real, size);
    return wide << 1 > UINT64_C(0x7ff) << 53;
}
{% for kind in ("float", "double") %}

static inline int ${name}_refuses_${kind}_(const ${kind} *row)
{
    for (${name}_index_ i = 0; i != ${readings | length}; i++)
        if (${name}_refuses_nan_(i) && ${name}_is_nan_(&row[${name}_column_(i)], sizeof *row)) return 1;
    return 0;
}
{% endfor %}
{% endif %}
{% if net.samples %}

static inline ${level_t} ${name}_read_sample_(const ${name}_sample_t *row, ${name}_index_ i)
{
    const ${level_t} level = (${level_t})((${level_t})row[i] - (${level_t})${name}_offset_(i));
    if (level <= ${name}_top_(i)) return level;
{% if encoder.samples_are_signed %}
    return row[i] < 0 ? 0 : ${name}_top_(i);
{% elif encoder.types | selectattr("signed") | list %}
    return ${name}_offset_(i) && row[i] >> 31 ? 0 : ${name}_top_(i);
{% else %}
    return ${name}_top_(i);
{% endif %}
}

{% if front_end %}
{% include "c/stream.h" %}

{% endif %}
/* A code is clip(start + (level >> drop) - (another level >> minus_drop), 0, ceiling). `minus` is 0, or one more
 * than the other column. If `octave` is not 0, the code is then a logarithm, which gains that much a doubling. */
{% for key in ("source", "drop", "minus", "minus_drop", "ceiling", "octave") %}
${table("field_" + key, derivations | map(attribute=key))}
{% endfor %}
${two_words("field_start", derivations | map(attribute="start"), encoder.level_bits)}

static inline uint16_t ${name}_derive_(${name}_index_ field, ${level_t} level, ${level_t} minus)
{
    const ${level_t} ceiling = ${name}_field_ceiling_(field), octave = ${name}_field_octave_(field);
    level = (${level_t})(level >> ${name}_field_drop_(field));
    minus = (${level_t})(minus >> ${name}_field_minus_drop_(field));
    /* The sum may not fit a level, so what it carries is counted apart. */
    const ${level_t} sum = (${level_t})(${name}_field_start_low_(field) + level);
    const int32_t carries = (int32_t)${name}_field_start_high_(field) + (sum < level) - (sum < minus);
    level = (${level_t})(sum - minus);
    level = carries < 0 ? 0 : carries > 0 || level > ceiling ? ceiling : level;
    ${level_t} gained = 0;
    for (; octave && level / 2 >= octave; level /= 2) gained = (${level_t})(gained + octave);
    return (uint16_t)(gained + level);
}
{% endif %}

/* Each of these gives one field's code from one kind of row. */
typedef uint16_t ${name}_coder_(const void *row, ${name}_index_ field);

static inline uint16_t ${name}_code_of_codes_(const void *row, ${name}_index_ field)
{
    return ((const uint16_t *)row)[field];
}
{% for kind, c_type in row_types.items() %}

static inline uint16_t ${name}_code_of_${kind}_(const void *row, ${name}_index_ field)
{
{% if net.samples %}
    const ${name}_index_ source = ${name}_field_source_(field), minus = ${name}_field_minus_(field);
    const ${c_type} *values = (const ${c_type} *)row;
    const ${level_t} other = minus ? ${name}_read_${kind}_(values, (${name}_index_)(minus - 1)) : 0;
    return ${name}_derive_(field, ${name}_read_${kind}_(values, source), other);
{% else %}
    return ${name}_read_${kind}_((const ${c_type} *)row, field);
{% endif %}
}
{% endfor %}

static inline void ${name}_encode_(${name}_coder_ *code, const void *row, uint16_t *codes)
{
    codes[0] = 0;
    for (${name}_index_ field = 0; field != ${net.fields | length}; field++) codes[field] = code(row, field);
}
