"""The ASGI middleware that every request passes through.

One that only hands a request on returns the next one's awaitable, which spares every request a coroutine.
"""
