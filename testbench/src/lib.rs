//! Checks a RoCEv2 NIC's RTL against its golden model.
