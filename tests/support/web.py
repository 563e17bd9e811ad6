"""A local HTTP server that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(answer):
    """`answer` takes the request, and gives a status, headers and a body. Gives the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, body = answer(self)
            # The client may have given up.
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"content-length": len(body)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving_json(answer):
    """`answer` takes the request's body and headers, and gives a status, and bytes or a JSON value."""

    def encoded(request):
        status, reply = answer(request.body, request.headers)
        return status, {}, reply if isinstance(reply, bytes) else json.dumps(reply).encode()

    return serving(encoded)


def rss(*items):
    """Each item is a title, a link and a date."""
    entries = "".join(
        f"<item><title>{title}</title><link>{link}</link><pubDate>{date}</pubDate></item>"
        for title, link, date in items
    )
    return (
        f'<?xml version="1.0"?><rss version="2.0"><channel><title>Daily Wire</title>{entries}</channel></rss>'.encode()
    )
