// The C interface of a verilated design. Its other side is src/library.rs.

#include "Vtop.h"
#include "interface.h"

#if VM_TRACE_FST
#include "verilated_fst_c.h"
using Waves = VerilatedFstC;
#elif VM_TRACE
#include "verilated_vcd_c.h"
using Waves = VerilatedVcdC;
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

namespace {

constexpr uint64_t HALF_CYCLE_NS = 2;
// By then the reset has replaced the random values that registers start with, which would count as toggles.
constexpr uint64_t COVERAGE_FROM_NS = 8 * HALF_CYCLE_NS;
constexpr char COVERAGE_PLUSARG[] = "+coverage_prefix=";
constexpr size_t HELD_OUTPUT_BYTES = 4096;

// Unwinds an evaluation that cannot go on, such as a combinational loop that never settles.
struct Fatal {};

struct Sim;
thread_local Sim* current = nullptr;

struct Sim {
    VerilatedContext context;
    std::unique_ptr<Vtop> top;
#if VM_TRACE
    std::unique_ptr<Waves> waves;
#endif
    // What the RTL printed in this evaluation. An assertion prints its message and then stops.
    std::string printed;
    std::string stop_reason;
    std::string coverage_prefix;
    uint64_t time_ns = 0;
    bool asserting = true;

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

    void eval(bool clock) {
        if (asserting == COSIM_IN_RESET(*top)) context.assertOn(asserting = !asserting);
        top->clk_i = clock;
        context.time(time_ns);
        try {
            top->eval();
        } catch (const Fatal&) {
        }
        if (!printed.empty()) flush_printed();
    }

    void dump() {
#if VM_TRACE
        if (!waves) return;
        try {
            waves->dump(time_ns);
            // A VCD stays readable if the process is killed. An FST would lose its compression.
            if (!VM_TRACE_FST) waves->flush();
        } catch (const Fatal&) {
        }
#endif
    }

    void close_waves() {
#if VM_TRACE
        if (!waves) return;
        // Viewers give the last values no width unless a later time follows.
        dump();
        try {
            waves->close();
        } catch (const Fatal&) {
        }
        waves.reset();
#endif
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
#define BIND(name, width, is_input) \
    *pins++ = &sim->top->name; \
    if (is_input) std::memset(&sim->top->name, 0, sizeof sim->top->name);
    COSIM_PORTS(BIND)
    sim->eval(false);
    return sim;
}

void destroy(Sim* sim) {
    sim->enter();
    sim->close_waves();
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

const char* cycle(Sim* sim) {
    sim->enter();
#if VM_COVERAGE
    if (sim->time_ns == COVERAGE_FROM_NS) sim->context.coveragep()->zero();
#endif
    for (const bool clock : {false, true}) {
        if (!sim->stop_reason.empty()) break;
        sim->eval(clock);
        sim->dump();
        sim->time_ns += HALF_CYCLE_NS;
    }
    return sim->stop_reason.empty() ? nullptr : sim->stop_reason.c_str();
}

void start_waves(Sim* sim, const char* path) {
#if VM_TRACE
    sim->enter();
    sim->close_waves();
    sim->waves.reset(new Waves);
    try {
        sim->top->trace(sim->waves.get(), 99);
        sim->waves->open(path);
    } catch (const Fatal&) {
    }
#endif
}

struct Entry {
    const char* name;
    uint64_t value;
};

#define DESCRIBE(name, width, is_input) {#name, width},
const Entry ports[] = {COSIM_PORTS(DESCRIBE){nullptr, 0}};
const Entry parameters[] = {COSIM_PARAMETERS{nullptr, 0}};

}  // namespace

struct Api {
    const Entry* ports;
    const Entry* parameters;
    uint64_t wave_format;  // None, VCD, FST.
    Sim* (*create)(int32_t, int32_t, const char**, void**);
    void (*destroy)(Sim*);
    const char* (*cycle)(Sim*);
    void (*start_waves)(Sim*, const char*);
};

extern "C" __attribute__((visibility("default"))) const Api cosim_api{
    ports, parameters, VM_TRACE + VM_TRACE_FST, create, destroy, cycle, start_waves};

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
