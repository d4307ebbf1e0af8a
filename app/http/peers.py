"""Which user of this machine is at the other end of a loopback connection."""

import ipaddress
import os
import socket
import struct
from contextlib import suppress

import psutil

Address = tuple[str, int]
# From linux/netlink.h, sock_diag.h and inet_diag.h.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_LISTEN = 4, 20, 1, 10
_HEADER = struct.Struct("=IHHII")  # nlmsghdr: length, type, flags, sequence, port
_QUERY = struct.Struct("!BB2x4sHH16s16s4x8s")  # inet_diag_req_v2: family, protocol, states, both ends, cookie
_FOUND = struct.Struct("=xB62xII")  # of inet_diag_msg: state, uid, inode
_ANY = b"\xff" * 8


def is_own_or_root(client: Address, server: Address) -> bool:
    """Whether the client's socket belongs to this process's user, or to root."""
    try:
        diagnostics = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG)
    except AttributeError, OSError:  # not Linux, or a sandbox that imitates it
        return _is_among_own_processes(client, server)
    with diagnostics:
        return _owner(diagnostics, client, server) in (0, os.geteuid())


def _owner(diagnostics: socket.socket, client: Address, server: Address) -> int | None:
    source, destination = (_packed(host) for host, _ in (client, server))
    family = socket.AF_INET if len(source) == 4 else socket.AF_INET6
    query = _QUERY.pack(family, socket.IPPROTO_TCP, _ANY, client[1], server[1], source, destination, _ANY)
    diagnostics.send(
        _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + query
    )
    reply = diagnostics.recv(4_096)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, uid, inode = _FOUND.unpack_from(reply, _HEADER.size)
    # A socket that its owner has closed has no inode, and may be reported as root's.
    return int(uid) if inode and state != _TCP_LISTEN else None


def _is_among_own_processes(client: Address, server: Address) -> bool:
    """Slower, and blind to root's processes unless this is one."""
    user, ends = psutil.Process().username(), [(_packed(host), port) for host, port in (client, server)]
    for process in psutil.process_iter(["username"]):
        with suppress(psutil.Error):
            for found in process.net_connections("tcp") if process.info["username"] == user else ():
                if found.raddr and [(_packed(end[0]), end[1]) for end in (found.laddr, found.raddr)] == ends:
                    return True
    return False


def _packed(host: str) -> bytes:
    return ipaddress.ip_address(host.removeprefix("::ffff:")).packed
