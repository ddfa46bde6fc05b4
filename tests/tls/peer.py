"""Python's ssl module as a peer: `client PORT ROOT_FILE`, or `server CHAIN_FILE KEY_FILE`."""

import socket
import ssl
import sys


def echo(context, port, session):
    with socket.create_connection(("127.0.0.1", port)) as plain:
        with context.wrap_socket(
            plain, server_hostname="localhost", session=session, suppress_ragged_eofs=False
        ) as peer:
            text = bytes(range(256)) * 100
            peer.sendall(text)
            with peer.makefile("rb") as answer:
                assert answer.read(len(text)) == text
            print(peer.version(), "resumed" if peer.session_reused else "full")
            session = peer.session
            peer.unwrap()
            return session


def client(port, root_file):
    for version in ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3:
        context = ssl.create_default_context(cafile=root_file)
        context.maximum_version = version
        echo(context, int(port), echo(context, int(port), None))


def server(chain_file, key_file):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(chain_file, key_file)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
        for _ in range(2):
            with context.wrap_socket(listener.accept()[0], server_side=True) as peer:
                peer.sendall(peer.recv(100).upper())
                peer.unwrap()


{"client": client, "server": server}[sys.argv[1]](*sys.argv[2:])
