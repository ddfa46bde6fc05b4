// Node's ws as a peer. Usage: other.js serve CHAIN KEY | call URL
'use strict';
const assert = require('assert');
const {randomBytes} = require('crypto');
const {once} = require('events');
const fs = require('fs');
const WebSocket = require('ws');

function sendInHalves(socket, data, binary) {
    const half = data.length >> 1;
    socket.send(data.subarray(0, half), {binary, fin: false});
    socket.send(data.subarray(half), {binary});
}

function serve(chain, key) {
    const server = chain
        ? require('https').createServer({cert: fs.readFileSync(chain), key: fs.readFileSync(key)})
        : require('http').createServer();
    new WebSocket.Server({server, perMessageDeflate: {threshold: 0}}).on('connection', socket => {
        socket.on('message', (data, binary) => sendInHalves(socket, data, binary));
    });
    server.listen(0, '127.0.0.1', () => console.log(`127.0.0.1:${server.address().port}`));
}

async function talk(url) {
    const socket = new WebSocket(url, ['other', 'echo'], {perMessageDeflate: {threshold: 0}});
    await once(socket, 'open');
    const text = Buffer.from('é'.repeat(63));
    for (const data of [Buffer.alloc(0), text, text, randomBytes(70000), Buffer.alloc(1 << 20)]) {
        const binary = data.length > text.length;
        sendInHalves(socket, data, binary);
        assert.deepStrictEqual(await once(socket, 'message'), [data, binary]);
    }
    socket.ping('there?');
    await once(socket, 'pong');
    socket.close(4000, 'done');
    return (await once(socket, 'close'))[0];
}

async function call(url) {
    console.log([await talk(url), await talk(url), await talk(url)].join(' '));
}

({serve, call})[process.argv[2]](...process.argv.slice(3));
