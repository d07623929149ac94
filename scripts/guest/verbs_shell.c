/* Drives one queue pair and one memory region: a command on each line of input, and its answer on a line of output.
 * Any failure ends the program with a message on the guest's console. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

enum { DEPTH = 64, READS = 16, GIDS = 32 };

static struct ibv_context *device;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct ibv_mr *mr;
static struct ibv_mw *mw;
static struct ibv_ah *ah;
static uint32_t peer_qpn, qkey;
static pid_t program;
static char *rest; /* The unread part of the command. */

static char *word(void) {
    REQUIRE(rest);
    return strsep(&rest, " ");
}

static uint64_t number(void) { return strtoull(word(), NULL, 0); }

static union ibv_gid gid(void) {
    union ibv_gid value;
    REQUIRE(inet_pton(AF_INET6, word(), value.raw) == 1);
    return value;
}

static void print_hex(const uint8_t *byte, size_t length) {
    for (; length--; byte++) {
        putchar_unlocked("0123456789abcdef"[*byte >> 4]);
        putchar_unlocked("0123456789abcdef"[*byte & 15]);
    }
}

/* gid ADDRESS: its index in the GID table, once the kernel has put it there. */
static void do_gid(void) {
    union ibv_gid wanted = gid(), entry;
    for (int index = 0; index < GIDS; index++)
        if (!ibv_query_gid(device, 1, index, &entry) && !memcmp(&entry, &wanted, sizeof entry)) printf("%d ", index);
}

/* open TYPE ADDRESS LENGTH: the QPN and the key. */
static void do_open(void) {
    REQUIRE(cq = ibv_create_cq(device, 2 * DEPTH, NULL, NULL, 0));
    struct ibv_qp_init_attr init = {
        .qp_type = number(), .send_cq = cq, .recv_cq = cq, .cap = {DEPTH, DEPTH, 1, 1, 0}, .sq_sig_all = 1};
    uint64_t address = number(), length = number();
    REQUIRE(mmap((void *)(address & ~4095ul), length + 4096, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
    int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
    REQUIRE(mr = ibv_reg_mr(pd, (void *)address, length, access | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND));
    REQUIRE(qp = ibv_create_qp(pd, &init));
    printf("%u %u", qp->qp_num, mr->rkey);
}

/* connect PSN PEER_PSN PEER_QPN PEER_GID GID_INDEX TRAFFIC_CLASS MTU QKEY TIMEOUT RNR_RETRY RNR_TIMER */
static void do_connect(void) {
    struct ibv_qp_attr attr = {.port_num = 1, .max_rd_atomic = READS, .max_dest_rd_atomic = READS, .retry_cnt = 7,
                               .ah_attr = {.is_global = 1, .port_num = 1, .grh.hop_limit = 64}};
    struct ibv_global_route *route = &attr.ah_attr.grh;
    attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
    attr.sq_psn = number(), attr.rq_psn = number(), attr.dest_qp_num = peer_qpn = number();
    route->dgid = gid(), route->sgid_index = number(), route->traffic_class = number();
    attr.path_mtu = __builtin_ctzl(number()) - 7, attr.qkey = qkey = number(), attr.timeout = number();
    attr.rnr_retry = number(), attr.min_rnr_timer = number();

    int masks[] = {IBV_QP_PKEY_INDEX | IBV_QP_PORT, 0, IBV_QP_SQ_PSN}; /* To INIT, RTR and RTS. */
    if (qp->qp_type == IBV_QPT_UD) {
        masks[0] |= IBV_QP_QKEY;
        REQUIRE(ah = ibv_create_ah(pd, &attr.ah_attr));
    } else {
        masks[0] |= IBV_QP_ACCESS_FLAGS;
        masks[1] |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    }
    if (qp->qp_type == IBV_QPT_RC) {
        masks[1] |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        masks[2] |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
    }
    for (int step = 0; step < 3; step++) {
        attr.qp_state = IBV_QPS_INIT + step;
        REQUIRE(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[step]));
    }
}

static int nibble(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

/* store HEX: fills the region. */
static void do_store(void) {
    uint8_t *byte = mr->addr;
    for (const char *hex = word(); hex[0] && hex[1]; hex += 2) *byte++ = nibble(hex[0]) << 4 | nibble(hex[1]);
}

/* load: the whole region, in hex. */
static void do_load(void) { print_hex(mr->addr, mr->length); }

/* recv ID ADDRESS LENGTH */
static void do_recv(void) {
    struct ibv_sge sge = {.lkey = mr->lkey};
    struct ibv_recv_wr wr = {.wr_id = number(), .sg_list = &sge, .num_sge = 1}, *bad;
    sge.addr = number(), sge.length = number();
    REQUIRE(!ibv_post_recv(qp, &wr, &bad));
}

/* post, and for each request: ID OPCODE ADDRESS LENGTH REMOTE_ADDRESS RKEY IMMEDIATE COMPARE_OR_ADD SWAP */
static void do_post(void) {
    struct ibv_sge sges[DEPTH];
    struct ibv_send_wr requests[DEPTH], *bad;
    for (int at = 0; rest; at++) {
        REQUIRE(at < DEPTH);
        struct ibv_send_wr *wr = &requests[at];
        *wr = (struct ibv_send_wr){.wr_id = number(), .sg_list = &sges[at]};
        wr->opcode = number(), sges[at].lkey = mr->lkey, sges[at].addr = number(), sges[at].length = number();
        wr->num_sge = sges[at].length > 0;
        uint64_t remote = number(), rkey = number(), immediate = number(), operand = number(), swap = number();
        wr->imm_data = wr->opcode == IBV_WR_SEND_WITH_INV ? immediate : htonl(immediate);
        if (ah)
            wr->wr.ud = (typeof(wr->wr.ud)){ah, peer_qpn, qkey};
        else if (wr->opcode == IBV_WR_ATOMIC_CMP_AND_SWP || wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
            wr->wr.atomic = (typeof(wr->wr.atomic)){remote, operand, swap, rkey};
        else
            wr->wr.rdma = (typeof(wr->wr.rdma)){remote, rkey};
        wr->next = rest ? wr + 1 : NULL;
    }
    REQUIRE(!ibv_post_send(qp, requests, &bad));
}

/* window: the key of a window over the whole region, which a SEND may invalidate. */
static void do_window(void) {
    REQUIRE(mw = ibv_alloc_mw(pd, IBV_MW_TYPE_2));
    struct ibv_send_wr wr = {.opcode = IBV_WR_BIND_MW}, *bad;
    wr.bind_mw.mw = mw, wr.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
    wr.bind_mw.bind_info = (struct ibv_mw_bind_info){mr, (uintptr_t)mr->addr, mr->length, IBV_ACCESS_REMOTE_WRITE};
    REQUIRE(!ibv_post_send(qp, &wr, &bad));
    struct ibv_wc wc;
    while (!ibv_poll_cq(cq, 1, &wc)) usleep(1000);
    REQUIRE(wc.status == IBV_WC_SUCCESS);
    printf("%u", wr.bind_mw.rkey);
}

/* poll: for each completion, ID STATUS OPCODE LENGTH FLAGS IMMEDIATE_OR_KEY SOURCE_QP. */
static void do_poll(void) {
    for (struct ibv_wc wc; ibv_poll_cq(cq, 1, &wc) > 0;)
        printf("%lu %u %u %u %u %u %u ", wc.wr_id, wc.status, wc.opcode, wc.byte_len, wc.wc_flags,
               wc.wc_flags & IBV_WC_WITH_IMM ? ntohl(wc.imm_data) : wc.invalidated_rkey, wc.src_qp);
}

/* nap: lets everything else in the guest run. */
static void do_nap(void) { usleep(4000); }

/* start COMMAND: runs a program in the background. */
static void do_start(void) {
    REQUIRE((program = fork()) >= 0);
    if (program) return;
    int output = open("/tmp/output", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int stream = 0; stream < 3; stream++) dup2(output, stream);
    execl("/bin/sh", "sh", "-c", rest, NULL);
    _exit(127);
}

/* status: that program's, once it has ended. */
static void do_status(void) {
    int status;
    if (waitpid(program, &status, WNOHANG) != program) return;
    printf("%d", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    program = 0;
}

/* sh COMMAND: its output, in hex. */
static void do_sh(void) {
    FILE *output = popen(rest, "r");
    REQUIRE(output);
    for (int byte; (byte = getc(output)) != EOF;) print_hex(&(uint8_t){byte}, 1);
    REQUIRE(pclose(output) == 0);
}

/* close: releases whatever is open, and ends the program. */
static void do_close(void) {
    if (program) kill(program, SIGKILL), waitpid(program, NULL, 0);
    REQUIRE(!(mw && ibv_dealloc_mw(mw)) && !(qp && ibv_destroy_qp(qp)) && !(mr && ibv_dereg_mr(mr)));
    REQUIRE(!(ah && ibv_destroy_ah(ah)) && !(cq && ibv_destroy_cq(cq)));
    program = 0, mw = NULL, qp = NULL, mr = NULL, ah = NULL, cq = NULL;
}

int main(void) {
    static const struct {
        const char *name;
        void (*run)(void);
    } commands[] = {{"gid", do_gid},       {"open", do_open}, {"connect", do_connect}, {"store", do_store},
                    {"load", do_load},     {"recv", do_recv}, {"post", do_post},       {"window", do_window},
                    {"poll", do_poll},     {"nap", do_nap},   {"start", do_start},     {"status", do_status},
                    {"close", do_close},   {"sh", do_sh},     {NULL, NULL}};
    struct ibv_device **list = ibv_get_device_list(NULL);
    REQUIRE(list && list[0] && (device = ibv_open_device(list[0])) && (pd = ibv_alloc_pd(device)));
    char *line = NULL;
    size_t capacity = 0;
    /* Every answer ends in a newline, and so does start-up. */
    while (puts(""), fflush(stdout), getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = 0;
        rest = line;
        const char *name = word();
        int index = 0;
        while (commands[index].name && strcmp(commands[index].name, name)) index++;
        REQUIRE(commands[index].run);
        commands[index].run();
    }
}
