"""Prints the number of each RoCEv2 frame of a capture, and whether scapy computes the ICRC that it carries."""

import sys

from scapy.contrib.roce import BTH
from scapy.layers.inet import UDP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader


def main(capture: str) -> None:
    for number, (frame, _) in enumerate(RawPcapReader(capture), start=1):
        ethernet = Ether(frame)
        if UDP in ethernet and BTH in ethernet:
            udp = ethernet[UDP]
            network = udp.underlayer
            # Without Ethernet's filler, which scapy would count as payload.
            carried = network.original[: len(network.self_build()) + udp.len]
            packet = type(network)(carried)
            packet[BTH].icrc = None
            print(number, "good" if bytes(packet) == carried else "bad")


if __name__ == "__main__":
    main(sys.argv[1])
