"""Serves one page and one WebSocket, on loopback, to whoever has the token."""

from __future__ import annotations

import argparse
import asyncio
import json
import secrets
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

import tileshade as ts
from tileshade.render.inspection.page import page
from tileshade.tools.viewer.session import Session

_LOOPBACK = ("127.0.0.1", "localhost")  # with any port, so that it can be forwarded
_POLL_SECONDS, _SETTLING_SECONDS = 0.005, 0.001
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


class Server:
    def __init__(self, session: Session) -> None:
        self.token, self._session = secrets.token_urlsafe(24), session
        self._worker, self._sockets = ThreadPoolExecutor(1), set[web.WebSocketResponse]()
        self.application = web.Application(
            middlewares=[web.middleware(lambda request, handler: self._guard(request, handler))]
        )
        self.application.add_routes([web.get("/", self._page), web.get("/socket", self._socket)])

    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        is_own = (
            host.partition(":")[0] in _LOOPBACK and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        )
        if not is_own or not secrets.compare_digest(
            request.query.get("token", "").encode(errors="replace"), self.token.encode()
        ):
            raise web.HTTPForbidden(text="Open the address that tileshade view printed, with its token.")
        return await handler(request)

    async def _work(self, function: Callable[..., Any], *args: Any) -> Any:
        """One thread has the session."""
        return await asyncio.get_running_loop().run_in_executor(self._worker, function, *args)

    async def _page(self, request: web.Request) -> web.Response:
        text = page(__name__.rpartition(".")[0], "viewer", await self._work(lambda: self._session.about))
        return web.Response(text=text, content_type="text/html", headers=_HEADERS)

    def _shader_news(self) -> dict[str, Any]:
        return {"type": "shader", "error": self._session.error, "controls": self._session.controls}

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        await (connection := web.WebSocketResponse(compress=False, max_msg_size=1 << 16)).prepare(request)
        self._sockets.add(connection)
        try:
            with suppress(ConnectionError):
                await connection.send_json(await self._work(self._shader_news))
                async for message in connection:
                    if message.type is WSMsgType.TEXT:
                        answer = await self._work(self._answer, message.data)
                        if "picture" in answer:
                            await connection.send_bytes(answer.pop("picture"))
                        await connection.send_json(answer)
        finally:
            self._sockets.discard(connection)
        return connection

    def _answer(self, text: str) -> dict[str, Any]:
        session, kind = self._session, "frame"
        answers = {"frame": session.frame, "history": session.history, "explanation": session.explanation}
        try:
            state = json.loads(text)
            return {"type": (kind := state["type"]), **answers[kind](state)}
        except (ts.Error, MemoryError) as error:
            return {"type": kind, "error": str(error) or type(error).__name__}
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            return {"type": kind if kind in [*answers] else "frame", "error": f"this request failed: {error!r}"}

    async def watch(self) -> None:
        """Reloads the shader once one of its files has changed, and has then stayed as it is for a moment."""
        loaded, seen = dict[Path, object](), dict[Path, object]()
        while self._session.files:
            stamps = {file: _stamp(file) for file in self._session.files}
            if stamps == seen != loaded:
                await self._work(self._session.reload)
                loaded = {file: stamps[file] if file in stamps else _stamp(file) for file in self._session.files}
                news = await self._work(self._shader_news)
                await asyncio.gather(*(each.send_json(news) for each in self._sockets), return_exceptions=True)
            seen = stamps
            await asyncio.sleep(_POLL_SECONDS if seen == loaded else _SETTLING_SECONDS)
        await asyncio.Event().wait()


def _stamp(file: Path) -> object:
    with suppress(OSError):
        return (status := file.stat()).st_mtime_ns, status.st_size
    return None


async def _serve(server: Server, listener: socket.socket) -> None:
    await (runner := web.AppRunner(server.application, access_log=None, shutdown_timeout=0.1)).setup()
    try:
        await web.SockSite(runner, listener).start()
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={server.token}", flush=True)
        await server.watch()
    finally:
        await runner.cleanup()


def serve(options: argparse.Namespace) -> int:
    server = Server(Session(options))
    try:
        listener = socket.create_server(("127.0.0.1", options.port))
    except (OSError, OverflowError) as error:
        raise ts.Error(f"cannot listen on port {options.port} ({error}); leave --port out to take a free one") from None
    with listener:
        asyncio.run(_serve(server, listener))
    return 0
