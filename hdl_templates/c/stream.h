{% set level_t = "uint%d_t" % encoder.level_bits %}
{% set first_hops = (front_end.first_window - 1) // front_end.hop %}
{% set trigger = front_end.trigger %}
/* ---- The front end ----
 *
 * Each signal has its number in model.json. A hop is the run of samples that ends with a window's last.
 */

/* All that is remembered of a recording. Its members are the header's own. */
typedef struct {
{% for member in stream.members %}
    ${member};
{% endfor %}
{% if stream.delayed_bytes %}
    uint8_t delayed[${stream.delayed_bytes}];  /* the delays of bits, eight to a byte */
{% endif %}
    ${integer_type(0, front_end.hop - 1)} left;  /* the samples of this hop that follow the next one */
{% if first_hops %}
    ${integer_type(0, first_hops)} filling;  /* the hops that end before the first window does */
{% endif %}
{% if trigger %}
    uint8_t armed;  /* whether the trigger waits for its signal */
    uint8_t gate_open;  /* whether this hop began with a firing */
{% endif %}
} ${name}_stream_t;

/* C leaves the shift of a negative number to the compiler. */
#define ${NAME}_FLOOR_(value, drop) ((value) < 0 ? ~(~(value) >> (drop)) : (value) >> (drop))

{% for pattern, outputs in stream.tables.items() %}
${table(pattern, outputs)}
{% endfor %}

static inline void ${name}_clear_(${name}_stream_t *stream)
{
    for (size_t i = 0; i != sizeof *stream; i++) ((unsigned char *)stream)[i] = 0;
    stream->left = ${(front_end.first_window - 1) % front_end.hop}u;
{% if first_hops %}
    stream->filling = ${first_hops}u;
{% endif %}
}

/* Gives every register its next value, and tells whether a window has ended. */
static inline int ${name}_take_(${name}_stream_t *stream, const ${name}_sample_t *row)
{
    const unsigned left = stream->left;
{% for line in stream.wires %}
    ${line}
{% endfor %}
{% if trigger %}
{% set young = " && left >= %du" % (front_end.hop - trigger.dead) if trigger.dead < front_end.hop else "" %}
    const int is_high = ${stream.trigger_bits[0]}, is_sustained = ${stream.trigger_bits[1]};
    const int fires = is_high && stream->armed${" && !(stream->gate_open%s)" % young if trigger.dead else ""};
    const int ends = stream->gate_open && (fires || !left);
{% endif %}

{% for line in stream.updates %}
    ${line}
{% endfor %}

    stream->left = (${integer_type(0, front_end.hop - 1)})(left${" && !fires" if trigger else ""} ? left - 1 : ${front_end.hop - 1}u);
{% if trigger %}
    stream->armed = !is_high && (stream->armed || !is_sustained);
    stream->gate_open = fires || (stream->gate_open && left);
{% endif %}
{% if first_hops %}
    if (!left && stream->filling) {
        stream->filling--;
        return 0;
    }
{% endif %}
    return ${"ends" if trigger else "!left"};
}

/* A register that the net reads, less the lowest value of its type. */
static inline ${level_t} ${name}_read_window_(const ${name}_stream_t *stream, ${name}_index_ i)
{
    switch (i) {
{% for value, lift in stream.features %}
    ${"default" if loop.last else "case %d" % loop.index0}: return (${level_t})${"((%s)%s + %du)" % (level_t, value, lift) if lift else value};
{% endfor %}
    }
}
