"""Python's websockets as a peer. Usage: other.py serve CHAIN KEY | call URL"""

import asyncio
import os
import ssl
import sys

import websockets


async def echo(socket):
    try:
        async for message in socket:
            await (await socket.ping())
            half = len(message) // 2
            await socket.send([message[:half], message[half:]])
    except websockets.ConnectionClosed:
        pass


async def serve(chain, key):
    context = None
    if chain:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, key)
    server = await websockets.serve(
        echo, "127.0.0.1", 0, ssl=context, subprotocols=["echo"], max_size=None
    )
    print(f"127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.wait_closed()


async def talk(url):
    protocols = ["other", "echo"]
    async with websockets.connect(url, subprotocols=protocols, max_size=None) as socket:
        for message in ["", "é" * 63, "é" * 63, os.urandom(70000), b"ab" * (1 << 19)]:
            half = len(message) // 2
            await socket.send(message)
            assert await socket.recv() == message
            await socket.send([message[:half], message[half:]])
            assert await socket.recv() == message
        await (await socket.ping(b"there?"))
        await socket.close(4000, "done")
        return socket.close_code


async def call(url):
    print(*[await talk(url) for _ in range(3)])


asyncio.run({"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:]))
