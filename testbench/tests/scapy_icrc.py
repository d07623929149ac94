"""Prints the number of each RoCE frame of a capture, and whether scapy computes the ICRC that it carries."""

import sys

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader


def main(capture: str) -> None:
    for number, (frame, _) in enumerate(RawPcapReader(capture), start=1):
        ethernet = Ether(frame)
        if BTH in ethernet:
            # Without Ethernet's filler, which scapy would count as payload.
            carried = frame[14 : 14 + ethernet[IP].len]
            packet = IP(carried)
            packet[BTH].icrc = None
            print(number, "good" if bytes(packet) == carried else "bad")


if __name__ == "__main__":
    main(sys.argv[1])
