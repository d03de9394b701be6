#include "decoders.h"
#ifdef HAVE_OPENCSD

#include "decode/coresight/gate.h"

#include "base/alloc.h"

enum {
    ADDRESS_IS_TARGET = 2 /* an exception's address is also that of the branch before it */
};

static bool is_atom(ocsd_etmv4_i_pkt_type type)
{
    return type >= ETM4_PKT_I_ATOM_F6 && type <= ETM4_PKT_I_ATOM_F3;
}

/* Cancelling and correcting are safe over atoms and addresses, which is what real speculation consists of. */
static bool can_take_back(struct etm_gate *gate, const ocsd_etmv4_i_pkt *packet, uint32_t depth)
{
    bool corrects = packet->type != ETM4_PKT_I_CANCEL_F1,
         has_atoms = packet->type > ETM4_PKT_I_CANCEL_F1_MISPRED;
    uint32_t open = gate->open_atoms + (has_atoms ? packet->atom.num : 0);
    uint32_t cancelled = packet->type == ETM4_PKT_I_MISPREDICT ? 0 : packet->cancel_elements;
    open = MIN(open, depth);
    gate->open_atoms = open - MIN(open, cancelled);
    return depth && cancelled <= open && (!corrects || gate->open_atoms);
}

static bool is_possible(struct etm_gate *gate, const ocsd_etmv4_i_pkt *packet, uint32_t depth)
{
    ocsd_etmv4_i_pkt_type type = packet->type;
    if (gate->in_exception && !etm_is_address(type))
        return false;
    if (type >= ETM4_PKT_I_CANCEL_F1 && type <= ETM4_PKT_I_CANCEL_F3)
        return can_take_back(gate, packet, depth);
    return type != ETM4_PKT_I_COMMIT || packet->commit_elements <= depth;
}

bool etm_gate_admit(struct etm_gate *gate, ocsd_etmv4_i_pkt *packet, uint32_t speculation_depth)
{
    ocsd_etmv4_i_pkt_type type = packet->type;
    bool possible = is_possible(gate, packet, speculation_depth);
    /* Without an address, it would take the instructions up to an exception from wherever it last was. */
    bool rootless = type == ETM4_PKT_I_EXCEPT && !gate->has_address &&
                    packet->exception_info.addr_interp != ADDRESS_IS_TARGET;
    if (!possible || rootless)
        packet->type = ETM4_PKT_I_IGNORE;
    gate->in_exception = type == ETM4_PKT_I_EXCEPT;
    if (etm_is_address(type))
        gate->has_address = true;
    else if (type == ETM4_PKT_I_TRACE_ON || type == ETM4_PKT_I_OVERFLOW || type == ETM4_PKT_I_DISCARD)
        gate->has_address = false;
    if (is_atom(type))
        gate->open_atoms = MIN(gate->open_atoms + packet->atom.num, speculation_depth);
    return possible;
}

#endif
