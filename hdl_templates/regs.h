{% set NAME = name | upper %}
{% set kind, verb = net.output_type, "evaluate" if net.output_type else "classify" %}
{% set count = [row_types | length, 1] | max %}
{% set types = row_types | map(attribute="signed") | list %}
{% set value_type = "uint16_t" if row_port == "x" else "int32_t" if true in types else "uint32_t" %}
/* The registers of ${top}, for C99 or C++11.
 * ${origin}
 *
 *     volatile uint32_t *regs = (volatile uint32_t *)BASE_ADDRESS;
 *     if (${name}_regs_match(regs)) ${"y" if kind else "index"} = ${name}_regs_${verb}(regs, values);
 *
 * The values are those on the port ${row_port}, in the order that rtl/${classifier}${language.suffix} lists them.
{% if row_port == "x" %}
 * They are the codes that ${name}_encode, in the C header of `qed export`, makes of a row.
{% endif %}
 * Map the registers as device memory, so that accesses keep their order.
 */

#ifndef QEDNET_${name}_REGS_INCLUDED
#define QEDNET_${name}_REGS_INCLUDED

#include <stdint.h>

/* Offsets in bytes, and lengths in words of 32 bits. */
{% for r in registers.named.values() %}
#define ${NAME}_REG_${r.name} ${"0x%02x" % r.address}u  /* ${r.access} */
#define ${NAME}_REG_${r.name}_WORDS ${r.words | length}u
{% endfor %}

#define ${NAME}_REGS_DIGEST UINT32_C(0x${registers.digest})
#define ${NAME}_REGS_VALUES ${count}u  /* in a row */

/* Whether the hardware holds the model that this header was written for. */
static inline int ${name}_regs_match(const volatile uint32_t *regs)
{
    return regs[${NAME}_REG_DIGEST / 4] == ${NAME}_REGS_DIGEST;
}

/* ${"The number y, of type %s" % kind if kind else "The index of the class"}. Each value must lie within its type, as only its low bits are sent. */
static inline ${"int" if not kind else "int32_t" if kind.signed else "uint32_t"} ${name}_regs_${verb}(volatile uint32_t *regs, const ${value_type} values[${NAME}_REGS_VALUES])
{
    static const uint8_t bits[${NAME}_REGS_VALUES] = {
{% for widths in (row_types | map(attribute="width") | list or [row_width]) | batch(24) %}
        ${widths | join(", ")},
{% endfor %}
    };
    volatile uint32_t *word = &regs[${NAME}_REG_ROW / 4];
    uint64_t pending = 0;
    unsigned filled = 0;
    for (uint32_t i = 0; i < ${NAME}_REGS_VALUES; i++) {
        pending |= ((uint64_t)values[i] & ((UINT64_C(1) << bits[i]) - 1)) << filled;
        filled += bits[i];
        if (filled >= 32) {
            *word++ = (uint32_t)pending;
            pending >>= 32;
            filled -= 32;
        }
    }
    if (filled) *word = (uint32_t)pending;
{% if not kind %}
    return (int)regs[${NAME}_REG_CLASS / 4];
{% elif kind.signed %}
    return (int32_t)((int64_t)(regs[${NAME}_REG_NUMBER / 4] ^ UINT32_C(${-kind.lowest})) - INT64_C(${-kind.lowest}));
{% else %}
    return regs[${NAME}_REG_NUMBER / 4];
{% endif %}
}
{% if threshold %}

/* From now on, the class is 1 if a row's margin is above this. The model was trained for 0. */
static inline void ${name}_regs_set_threshold(volatile uint32_t *regs, int${registers.named.THRESHOLD.bits}_t threshold)
{
{% for word in registers.words("THRESHOLD") %}
    regs[${NAME}_REG_THRESHOLD / 4${" + 1" if word.lsb else ""}] = (uint32_t)${"((uint64_t)threshold >> 32)" if word.lsb else "threshold"};
{% endfor %}
}
{% endif %}
{% if scores %}

/* The model's score of a class, for the last row written. */
static inline int64_t ${name}_regs_score(const volatile uint32_t *regs, int index)
{
{% if scores.width > 32 %}
    const volatile uint32_t *words = &regs[${NAME}_REG_SCORES / 4] + 2 * index;
    const int64_t high = words[1];
    return (high << 32 | words[0]) + ${"INT64_C(%d)" % scores.offset};
{% else %}
    const volatile uint32_t *words = &regs[${NAME}_REG_SCORES / 4];
    return (int64_t)words[index] + ${"INT64_C(%d)" % scores.offset};
{% endif %}
}
{% endif %}

#endif
