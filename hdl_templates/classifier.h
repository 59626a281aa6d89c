{% set ROW = "row[" + NAME + "_INPUTS]" %}
{% set CODES = "uint16_t codes[" + NAME + "_CODES]" %}
{% set number = net.output_type %}
/* The ${"regressor" if number else "classifier"} ${name} in C99 or C++11. It equals model.json on every input.
 * ${origin}
 *
{% if front_end %}
 *     ${name}_stream_t stream;
 *     ${name}_reset(&stream);  // before each recording
{% if number %}
 *     if (${name}_step(&stream, row, &y)) value = ${name}_value(y);  // for each sample; 1 if it is a window's last
{% else %}
 *     int index = ${name}_step(&stream, row);  // for each sample; -1 unless ${"it ends an event's gate" if front_end.trigger else "it is a window's last"}
{% endif %}
{% elif number %}
 *     double value = ${name}_predict(row);  // doubles; NaN if a value is NaN and has no fill
 *     double value = ${name}_predict_float(row);
{% if net.samples %}
 *     ${y_type} y = ${name}_predict_samples(row);  // as the chip gets and gives them, with no floating arithmetic
{% endif %}
{% else %}
 *     int index = ${name}_predict(row);  // doubles; -1 if a value is NaN and has no fill
 *     int index = ${name}_predict_float(row);
{% if net.samples %}
 *     int index = ${name}_predict_samples(row);  // as the chip gets them, with no 64-bit or floating arithmetic
{% endif %}
{% endif %}
{% if not number %}
 *     const char *label = ${name}_label(index);
{% endif %}
 *
{% if model.finds_events %}
 * It answers once for each event: ${front_end.hop} samples after its trigger fires, or when that next fires if sooner.
{% elif front_end %}
 * The first window ends with sample ${front_end.window} of a recording, and another after every ${front_end.hop} more.
{% endif %}
 * It needs no heap and no writable static data, and its tables stay in flash. The functions to call follow
 * "The interface", below; a name that ends in _ is the header's own.
 *
{% if net.samples %}
 * A type such as s16.10 is two's complement, in 16 bits, with 10 of them after the point; u is unsigned.
 * A sample is floor(value * 2**(bits after the point)), and saturates to its type.
{% endif %}
 * A row holds these values, of which those marked * are read:
 *
{% for column in model.columns.inputs %}
 *     ${"%-10s" | format("row[%d]" % loop.index0)} ${"*" if loop.index0 in encoder.read_columns else " "} ${"%-7s " | format(encoder.types[loop.index0]) if net.samples else ""}${column.name | quoted}
{%- if column.category is not none %} (1 if it is ${column.category | quoted}, else 0){% endif +%}
{% endfor %}
 */

#ifndef QEDNET_${name}_H
#define QEDNET_${name}_H

{% if number and not front_end %}
#include <math.h>
{% endif %}
{% if front_end %}
#include <stddef.h>
{% endif %}
#include <stdint.h>

#define ${NAME}_INPUTS ${model.columns.inputs | length}  /* values in a row */
{% if front_end %}
#define ${NAME}_WINDOW ${front_end.window}
#define ${NAME}_HOP ${front_end.hop}
{% endif %}
#define ${NAME}_CODES ${[net.fields | length, 1] | max}  /* the length of an array of codes */
#define ${NAME}_${net.port | upper}_BYTES ${((port_widths | sum or 1) + 7) // 8}  /* the core's port ${net.port}, in bytes */
{% if not number %}
#define ${NAME}_CLASSES ${net.n_classes}
{% endif %}
{% if margins %}
#define ${NAME}_MARGIN_MIN (${margins[0]})
#define ${NAME}_MARGIN_MAX (${margins[1]})
{% endif %}

{% if number %}
typedef ${integer_type(number.lowest, number.highest)} ${y_type};  /* the core's port y, of type ${number} */
{% else %}
typedef int${score_bits}_t ${name}_score_t;
{% endif %}
{% if net.samples %}
typedef ${"" if encoder.samples_are_signed else "u"}int${encoder.sample_bits}_t ${name}_sample_t;
{%- if not encoder.samples_are_signed and encoder.types | selectattr("signed") | list %}  /* a negative one as its two's complement */{% endif +%}
{% endif %}

/* If 1, the predict functions keep no codes, and make each anew when a unit reads it. That is slower. */
#ifndef ${NAME}_SAVE_RAM
#if defined(__AVR__) && ${NAME}_CODES > 32
#define ${NAME}_SAVE_RAM 1
#else
#define ${NAME}_SAVE_RAM 0
#endif
#endif

/* An AVR copies constants to RAM unless it is told otherwise, and reads flash with instructions of its own. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define ${NAME}_FLASH_ PROGMEM
#define ${NAME}_READ8_(item) pgm_read_byte(&(item))
#define ${NAME}_READ16_(item) pgm_read_word(&(item))
#define ${NAME}_READ32_(item) pgm_read_dword(&(item))
#define ${NAME}_READ64_(item) ((uint64_t)pgm_read_dword((const char *)&(item) + 4) << 32 | pgm_read_dword(&(item)))
#else
#define ${NAME}_FLASH_
{% for bits in (8, 16, 32, 64) %}
#define ${NAME}_READ${bits}_(item) (item)
{% endfor %}
#endif

typedef ${index_type} ${name}_index_;

{% include "c/encoder.h" %}

{% include "c/net.h" %}

/* ---- The interface ---- */

{% if number %}
/* The value that y stands for. */
static inline double ${name}_value(${y_type} y)
{
    return (double)y * ${2.0 ** -number.point};
}

{% endif %}
{% if front_end %}
/* Starts a recording, whatever the stream held. */
static inline void ${name}_reset(${name}_stream_t *stream)
{
    ${name}_clear_(stream);
}

{% if number %}
/* Takes one sample of each channel. If that ends a window, sets *y and returns 1; or else returns 0. */
static inline int ${name}_step(${name}_stream_t *stream, const ${name}_sample_t ${ROW}, ${y_type} *y)
{
    if (!${name}_take_(stream, row)) return 0;
    *y = ${name}_predict_(${name}_code_of_window_, stream);
    return 1;
}
{% else %}
/* Takes one sample of each channel. If that ends a window, returns the index of its class; or else -1. */
static inline int ${name}_step(${name}_stream_t *stream, const ${name}_sample_t ${ROW})
{
{% if model.veto is none %}
    return ${name}_take_(stream, row) ? ${name}_predict_(${name}_code_of_window_, stream) : -1;
{% else %}
    const int index = ${name}_take_(stream, row) ? ${name}_predict_(${name}_code_of_window_, stream) : -1;
    return index == ${model.veto} ? -1 : index;  /* that class is the background, which gets no answer */
{% endif %}
}
{% endif %}

/* The codes of a window, for the functions below. Call it after the step that answers, and before the next. */
static inline void ${name}_encode_window(const ${name}_stream_t *stream, ${CODES})
{
    ${name}_encode_(${name}_code_of_window_, stream, codes);
}

{% else %}
{% if number %}
/* The value that the core's port y stands for; or NaN if a value of the row is NaN and has no fill. */
{% else %}
/* The index of a row's class, as the core's port y gives it; or -1 if a value is NaN and has no fill. */
{% endif %}
{% for kind, suffix in (("double", ""), ("float", "_float")) %}
static inline ${"double" if number else "int"} ${name}_predict${suffix}(const ${kind} ${ROW})
{
{% if number %}
    return ${name}_refuses_${kind}_(row) ? (double)NAN : ${name}_value(${name}_predict_(${name}_code_of_${kind}_, row));
{% else %}
    return ${name}_refuses_${kind}_(row) ? -1 : ${name}_predict_(${name}_code_of_${kind}_, row);
{% endif %}
}

{% endfor %}
{% if net.samples %}
static inline ${y_type} ${name}_predict_samples(const ${name}_sample_t ${ROW})
{
    return ${name}_predict_(${name}_code_of_sample_, row);
}

{% endif %}
/* The encoder alone. Returns 0, or -1 if a value is NaN and has no fill. */
{% for kind, suffix in (("double", ""), ("float", "_float")) %}
static inline int ${name}_encode${suffix}(const ${kind} ${ROW}, ${CODES})
{
    ${name}_encode_(${name}_code_of_${kind}_, row, codes);
    return -${name}_refuses_${kind}_(row);
}

{% endfor %}
/* The same for values that are whole numbers, and exact over all of int64_t. */
static inline void ${name}_encode_integers(const int64_t ${ROW}, ${CODES})
{
    ${name}_encode_(${name}_code_of_integer_, row, codes);
}

{% if net.samples %}
static inline void ${name}_encode_samples(const ${name}_sample_t ${ROW}, ${CODES})
{
    ${name}_encode_(${name}_code_of_sample_, row, codes);
}

{% endif %}
{% endif %}
/* ${"The number y" if number else "The index of the class"} of encoded fields. */
static inline ${y_type} ${name}_${"evaluate" if number else "classify"}(const ${CODES})
{
    return ${name}_classify_(${name}_code_of_codes_, codes);
}

{% if not number %}
{% if is_vote %}
${program.text.scores | trim}

/* The votes for each class. */
{% else %}
/* This net takes no vote, so the score is 1 for the chosen class and 0 for the others. */
{% endif %}
static inline void ${name}_scores(const ${CODES}, ${name}_score_t scores[${NAME}_CLASSES])
{
{% if is_vote %}
    ${name}_state_ state;
    ${name}_start_(&state, ${name}_code_of_codes_, codes);
    for (${name}_index_ i = 0; i != ${NAME}_CLASSES; i++) scores[i] = ${name}_scores_read_(i, &state);
{% else %}
    const int chosen = ${name}_classify(codes);
    for (int i = 0; i != ${NAME}_CLASSES; i++) scores[i] = i == chosen;
{% endif %}
}

{% endif %}
{% if margins %}
{% if not program.fits_avr.margin %}
#ifndef __AVR__  /* whose arrays are too short for this net's margins */
{% endif %}
${program.text.margin | trim}

/* What decision_function gives in Python. It is above 0 for class 1, and rises with that class's odds. */
static inline ${name}_score_t ${name}_margin(const ${CODES})
{
    ${name}_state_ state;
    ${name}_start_(&state, ${name}_code_of_codes_, codes);
    return (${name}_score_t)${name}_margin_read_(0, &state);
}

/* The class that the core gives with this on its port threshold. At 0 it is that of ${name}_classify. */
static inline int ${name}_classify_at(const ${CODES}, ${name}_score_t threshold)
{
    return ${name}_margin(codes) > threshold;
}
{% if not program.fits_avr.margin %}
#endif
{% endif %}

{% endif %}
${table("port_width", port_widths)}

/* The value of the core's port ${net.port}, lowest byte first, as its stream wrapper takes it. */
{% if net.samples %}
static inline void ${name}_pack_samples(const ${name}_sample_t ${ROW}, uint8_t samples[${NAME}_SAMPLES_BYTES])
{% else %}
static inline void ${name}_pack(const ${CODES}, uint8_t x[${NAME}_X_BYTES])
{% endif %}
{
    uint32_t position = 0;
    for (uint32_t i = 0; i != ${NAME}_${net.port | upper}_BYTES; i++) ${net.port}[i] = 0;
    for (${name}_index_ i = 0; i != ${port_widths | length}; i++) {
{% if net.samples %}
        const uint32_t lowest = (uint32_t)${name}_offset_(i), value = lowest + ${name}_read_sample_(row, i);
{% else %}
        const uint32_t value = codes[i];
{% endif %}
        for (unsigned bit = 0; bit != ${name}_port_width_(i); bit++, position++)
            ${net.port}[position / 8] |= (uint8_t)((value >> bit & 1) << position % 8);
    }
}

{% if not number %}
/* The label of a class in UTF-8, or a null pointer if there is no such class. */
static inline const char *${name}_label(int index)
{
    static const char *const labels[${NAME}_CLASSES] = {
{% for label in model.classes %}
        ${string(label)},
{% endfor %}
    };
    return index >= 0 && index < ${NAME}_CLASSES ? labels[index] : 0;
}

#ifdef __AVR__
/* Calling ${name}_label brings every label into RAM. This leaves them in flash, for puts_P and its kin. */
static inline const char *${name}_label_P(int index)
{
{% for label in model.classes %}
    if (index == ${loop.index0}) return PSTR(${string(label)});
{% endfor %}
    return 0;
}
#endif

{% endif %}
#endif
