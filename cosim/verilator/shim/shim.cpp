// The C interface of a verilated design. Its other side is src/library.rs.

#include "Vtop.h"
#include "interface.h"

#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

#if VM_COVERAGE
#include "verilated_cov.h"
#endif

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace {

// By then the reset has replaced the random values that registers start with, which would count as toggles.
constexpr uint64_t COVERAGE_FROM_NS = 16;
constexpr char COVERAGE_PLUSARG[] = "+coverage_prefix=";
constexpr size_t HELD_OUTPUT_BYTES = 4096;

// Unwinds an evaluation that cannot go on, such as a combinational loop that never settles.
struct Fatal {};

#if VM_TRACE
// Keeps Verilator's VCD text for the Rust side, which writes the file.
struct Dump final : VerilatedVcdFile {
    std::string text;

    bool open(const std::string&) override { return true; }
    void close() override {}
    ssize_t write(const char* bytes, ssize_t length) override {
        text.append(bytes, length);
        return length;
    }
};
#endif

struct Record {
    int32_t probe;
    int32_t width;
    int64_t value;
};

struct Sim;
thread_local Sim* current = nullptr;

struct Sim {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
#if VM_TRACE
    Dump dump;
    std::unique_ptr<VerilatedVcdC> waves;
#endif
    // What the RTL printed in this evaluation. An assertion prints its message and then stops.
    std::string printed;
    std::string stop_reason;
    std::string coverage_prefix;
    std::vector<Record> records, records_taken;
    bool asserting = true;
    bool counts_coverage = false;

    void enter() {
        current = this;
        Verilated::threadContextp(&context);
    }

    void stop(const char* file, int line, const char* what) {
        if (!stop_reason.empty()) return;
        // A failed assertion has already said where and why.
        const bool explained = !std::strcmp(what, "$stop") && printed.find('%') != std::string::npos;
        if (explained) {
            stop_reason = printed.substr(0, printed.find_last_not_of('\n') + 1);
        } else {
            stop_reason = printed + (file && *file ? file + (":" + std::to_string(line)) + ": " : "") + what;
        }
    }

    void flush_printed() {
        if (stop_reason.empty()) std::fputs(printed.c_str(), stderr);
        printed.clear();
    }
};

Sim* create(int32_t seed, int32_t plusarg_count, const char** plusargs, void** pins) {
    // Seeding one context reseeds every thread, which must not happen while another draws its initial state.
    static std::mutex seeding;
    const std::lock_guard<std::mutex> lock{seeding};
    Sim* const sim = new Sim;
    sim->enter();
    sim->context.threads(1);
    sim->context.commandArgs(plusarg_count, plusargs);
    for (int32_t at = 0; at < plusarg_count; at++) {
        const size_t length = sizeof COVERAGE_PLUSARG - 1;
        if (!std::strncmp(plusargs[at], COVERAGE_PLUSARG, length)) sim->coverage_prefix = plusargs[at] + length;
    }
    sim->context.randReset(2);
    sim->context.randSeed(seed);
    sim->context.traceEverOn(VM_TRACE);
    sim->top.reset(new Vtop{&sim->context, ""});
#define BIND(name, text, width, is_input) \
    *pins++ = &sim->top->name; \
    if (is_input) std::memset(&sim->top->name, 0, sizeof sim->top->name);
    COSIM_PORTS(BIND)
    return sim;
}

void destroy(Sim* sim) {
    sim->enter();
#if VM_COVERAGE
    static std::atomic<uint64_t> files{0};
    try {
        const std::string path = sim->coverage_prefix + std::to_string(files++);
        if (!sim->coverage_prefix.empty()) sim->context.coveragep()->write(path.c_str());
    } catch (const Fatal&) {
    }
#endif
    delete sim;
}

const char* eval(Sim* sim, uint64_t time_ns, bool asserting) {
    if (!sim->stop_reason.empty()) return sim->stop_reason.c_str();
    sim->enter();
#if VM_COVERAGE
    if (time_ns >= COVERAGE_FROM_NS && !std::exchange(sim->counts_coverage, true)) sim->context.coveragep()->zero();
#endif
    if (sim->asserting != asserting) sim->context.assertOn(sim->asserting = asserting);
    sim->context.time(time_ns);
    try {
        sim->top->eval();
    } catch (const Fatal&) {
    }
    if (!sim->printed.empty()) sim->flush_printed();
    return sim->stop_reason.empty() ? nullptr : sim->stop_reason.c_str();
}

const char* dump(Sim* sim, bool declarations) {
#if VM_TRACE
    sim->enter();
    sim->dump.text.clear();
    try {
        if (declarations) {
            sim->waves.reset(new VerilatedVcdC{&sim->dump});
            sim->top->trace(sim->waves.get(), 99);
            sim->waves->open("waves");
        } else {
            sim->waves->dump(sim->context.time());
        }
        sim->waves->flush();
    } catch (const Fatal&) {
    }
    return sim->dump.text.c_str();
#else
    return nullptr;
#endif
}

const Record* take_records(Sim* sim, size_t* count) {
    sim->records_taken.clear();
    sim->records_taken.swap(sim->records);
    *count = sim->records_taken.size();
    return sim->records_taken.data();
}

struct Entry {
    const char* name;
    uint64_t value;
};

// An input's width is negative.
#define DESCRIBE(name, text, width, is_input) {text, uint64_t(is_input ? -width : width)},
const Entry ports[] = {COSIM_PORTS(DESCRIBE){nullptr, 0}};
const Entry parameters[] = {COSIM_PARAMETERS{nullptr, 0}};

}  // namespace

struct Api {
    const Entry* ports;
    const Entry* parameters;
    const char* top;
    Sim* (*create)(int32_t, int32_t, const char**, void**);
    void (*destroy)(Sim*);
    const char* (*eval)(Sim*, uint64_t, bool);
    const char* (*dump)(Sim*, bool);
    const Record* (*take_records)(Sim*, size_t*);
};

extern "C" __attribute__((visibility("default"))) const Api cosim_api{
    ports, parameters, COSIM_TOP, create, destroy, eval, dump, take_records};

extern "C" void cosim_record(int probe, int width, long long value) { current->records.push_back({probe, width, value}); }

int cosim_printf(const char* format, ...) {
    char* text = nullptr;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) return length;
    if (current->printed.size() > HELD_OUTPUT_BYTES) current->flush_printed();
    current->printed += text;
    std::free(text);
    return length;
}

void vl_finish(const char* file, int line, const char*) { current->stop(file, line, "$finish"); }

void vl_stop(const char* file, int line, const char*) { current->stop(file, line, "$stop"); }

void vl_fatal(const char* file, int line, const char*, const char* message) {
    current->stop(file, line, message);
    throw Fatal{};
}
