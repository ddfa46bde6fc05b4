"""Python's server and client on either side of http_proxy, whose path is the first argument."""

import hashlib
import http.client
import http.server
import random
import subprocess
import sys
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_PURGE(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Seen", f"{self.path} {self.headers['X-Forwarded-For']}")
        self.send_header("Sum", hashlib.sha256(body).hexdigest())
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def main():
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = [sys.argv[1], "0", f"127.0.0.1:{server.server_port}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        try:
            port = int(proxy.stderr.readline().rsplit(":", 1)[1])
            client = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
            for size in 0, 1, 70_000, 5_000_000:
                body = random.Random(size).randbytes(size)
                client.request("PURGE", "/a/../%2f?b", body)
                response = client.getresponse()
                assert response.read() == body
                assert response.headers["Sum"] == hashlib.sha256(body).hexdigest()
                assert response.headers["Seen"] == "/a/../%2f?b 127.0.0.1"
                assert not response.will_close
        finally:
            proxy.terminate()
    print("ok")


main()
