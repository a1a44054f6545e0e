/* The record of calls, a line of JSON for each, and the making of outputs. */

typedef struct {
    void* dispatch;
    size_t type, order, data_type; /* as a memory object */
} object;

enum { OBJECTS = 256, FIRST_MADE = 128, BINARIES = 2 };
object fake_objects[OBJECTS]; /* the first is the platform */
cl_int fake_code;             /* what every command returns */

static char* recorded;
static size_t recorded_size, room;
static pthread_mutex_t record_lock = PTHREAD_MUTEX_INITIALIZER; /* clobj has threads of its own */

/* Where the next bytes go, with room for `most` of them and a NUL. */
static char* end_of_record(size_t most) {
    if (recorded_size + most >= room) {
        room = 2 * (recorded_size + most) + 1;
        if (!(recorded = realloc(recorded, room))) abort();
    }
    return recorded + recorded_size;
}

enum { LONGEST_SAYING = 256 };
#define SAY(...) \
    (recorded_size += snprintf(end_of_record(LONGEST_SAYING), LONGEST_SAYING, __VA_ARGS__))

/* Everything since the last time. */
const char* fake_take_record(void) {
    static char* taken;
    pthread_mutex_lock(&record_lock);
    free(taken);
    *end_of_record(0) = 0;
    taken = recorded;
    recorded = NULL;
    recorded_size = room = 0;
    pthread_mutex_unlock(&record_lock);
    return taken;
}

#define SEE_ADDRESS(x) SAY("%llu", (unsigned long long)(uintptr_t)(x))
#define SEE_NUMBER(x) \
    ((__typeof__(x))-1 < 0 ? SAY("%lld", (long long)(x)) : SAY("%llu", (unsigned long long)(x)))
#define UNLESS_NULL(pointer, ...) \
    if (!(pointer)) SAY("null"); else { __VA_ARGS__; }
#define EACH(pointer, count, ...) \
    UNLESS_NULL(pointer, SAY("["); \
        for (size_t i = 0; i < (count); i++) { SAY(i ? "," : ""); __VA_ARGS__; } \
        SAY("]"))

static void see_bytes(const void* start, size_t size) {
    const unsigned char* bytes = start;
    SAY("\"");
    char* digits = end_of_record(2 * size);
    for (size_t i = 0; i < size; i++) {
        *digits++ = "0123456789abcdef"[bytes[i] >> 4];
        *digits++ = "0123456789abcdef"[bytes[i] & 15];
    }
    recorded_size += 2 * size;
    SAY("\"");
}

static void see_memory(const void* start, size_t size) {
    UNLESS_NULL(start, SAY("{\"at\":"); SEE_ADDRESS(start); SAY(",\"bytes\":");
                see_bytes(start, size); SAY("}"))
}

static void see_text(const char* text, size_t length) {
    UNLESS_NULL(text, see_bytes(text, length ? length : strlen(text)))
}

/* Every byte has its top bit set, so that a narrowed or wrongly signed output shows. */
static void invent(void* start, size_t size) {
    static unsigned turn;
    for (size_t i = 0; i < size; i++) ((unsigned char*)start)[i] = 0x80 | turn++ % 127;
}

/* Write to memory, but leave it as it was. */
static void rewrite(const void* start, size_t size) {
    volatile char* bytes = (char*)start;
    for (size_t i = 0; start && i < size; i++) bytes[i] = bytes[i];
}

static void* new_object(void) {
    static unsigned turn;
    return &fake_objects[FIRST_MADE + turn++ % (OBJECTS - FIRST_MADE)];
}

static void on_another_thread(void* (*work)(void*)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL)) abort();
    pthread_join(thread, NULL);
}
