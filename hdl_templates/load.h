{% set NAME = name | upper %}
{% set layout = load.layout %}
/* Loads a model into ${top}, for C99 or C++11. It serves every model that has this wiring.
 * ${origin}
 *
 * The words are those of a ${name}.load.hex, which has one in hex on each line:
 *
 *     uint32_t words[${NAME}_LOAD_WORDS + 1];  // one more, to tell a file that is too long
 *     size_t count = 0;
 *     while (count <= ${NAME}_LOAD_WORDS && fscanf(file, "%" SCNx32, &words[count]) == 1) count++;
{% if registers %}
 *     if (${name}_load_registers(regs, words, count) != ${NAME}_LOAD_OK) ...
{% else %}
 *     if (${name}_load_port(words, count, drive, running, context) != ${NAME}_LOAD_OK) ...
{% endif %}
 */

#ifndef QEDNET_${name}_LOAD_INCLUDED
#define QEDNET_${name}_LOAD_INCLUDED

#include <stddef.h>
#include <stdint.h>

#define ${NAME}_LOAD_WORDS ${layout.words}u
#define ${NAME}_LOAD_WIRING UINT32_C(0x${"%08x" | format(layout.wiring_id)})

/* With any but the first and the last, nothing was sent, and the chip runs on as it was. */
typedef enum {
    ${NAME}_LOAD_OK,
    ${NAME}_LOAD_OTHER_WIRING,
    ${NAME}_LOAD_WRONG_LENGTH,
    ${NAME}_LOAD_DAMAGED,
    ${NAME}_LOAD_REFUSED  /* by the chip: it has other wiring, or the words were damaged on their way */
} ${name}_load_status_t;

static inline ${name}_load_status_t ${name}_load_check(const uint32_t *words, size_t count)
{
    uint32_t remainder = 0;
    if (count && words[0] != ${NAME}_LOAD_WIRING) return ${NAME}_LOAD_OTHER_WIRING;
    if (count != ${NAME}_LOAD_WORDS) return ${NAME}_LOAD_WRONG_LENGTH;
    for (size_t i = 1; i <= count; i++) {
        for (int place = 31; place >= 0; place--)
            remainder = (remainder << 1 | (words[i - 1] >> place & 1u)) ^ (remainder >> 31) * ${"0x%xu" | format(load.polynomial)};
        if ((i == ${layout.column_words}u || i == count) && remainder != ${NAME}_LOAD_WIRING) return ${NAME}_LOAD_DAMAGED;
    }
    return ${NAME}_LOAD_OK;
}

/* The ID of the model in a load that has passed its check: the first 32 bits of that model's digest. */
static inline uint32_t ${name}_load_model(const uint32_t *words)
{
    return words[1];
}

{% if registers %}
/* The ID of the model that is running, or 0 if there is none. */
static inline uint32_t ${name}_load_running(const volatile uint32_t *regs)
{
    return regs[${registers.named.DIGEST.address // 4}];  /* DIGEST */
}

static inline ${name}_load_status_t ${name}_load_registers(volatile uint32_t *regs, const uint32_t *words, size_t count)
{
    volatile uint32_t *loading = &regs[${registers.named.LOADING.address // 4}], *word = &regs[${registers.named.LOAD.address // 4}];  /* LOADING and LOAD */
    const ${name}_load_status_t status = ${name}_load_check(words, count);
    if (status != ${NAME}_LOAD_OK) return status;
    *loading = 0;  /* ends any load that was left open */
    *loading = 1;
    for (size_t i = 0; i < count; i++) *word = words[i];
    *loading = 0;
    return ${name}_load_running(regs) == ${name}_load_model(words) ? ${NAME}_LOAD_OK : ${NAME}_LOAD_REFUSED;
}
{% else %}
/* drive must give the chip one clock with these levels on load, load_valid and load_bit. More may follow,
 * with load_valid low. running must return model_id if ready is high, and else 0. */
static inline ${name}_load_status_t ${name}_load_port(
    const uint32_t *words, size_t count, void (*drive)(void *context, int load, int valid, int bit),
    uint32_t (*running)(void *context), void *context)
{
    const ${name}_load_status_t status = ${name}_load_check(words, count);
    if (status != ${NAME}_LOAD_OK) return status;
    drive(context, 0, 0, 0);  /* ends any load that was left open */
    for (size_t i = 0; i < count; i++)
        for (int place = 31; place >= 0; place--) drive(context, 1, 1, (int)(words[i] >> place & 1u));
    drive(context, 0, 0, 0);
    drive(context, 0, 0, 0);
    return running(context) == ${name}_load_model(words) ? ${NAME}_LOAD_OK : ${NAME}_LOAD_REFUSED;
}
{% endif %}

#endif
