"""Signing a browser in, and every browser out."""

from attrs import frozen
from quart import Blueprint

from ...state.errors import CodeRefused, DiskFull, FileError
from ...state.sign_ins import SignIns
from ...state.times import Time, timestamp
from ..access import allow, anyone, key_holder, key_itself
from ..errors import RequestError
from ..peer import calling_user
from .formats import Name
from .operation import operation


@frozen
class CodeRequest:
    own_user: bool = False
    """Whether only the caller's OS user may use it, as for a code that goes on a command line."""


@frozen
class Code:
    code: str
    expires_at: Time


@frozen
class TokenRequest:
    code: Name


@frozen
class Token:
    token: str
    expires_at: Time


@frozen
class SignedOut:
    signed_out: bool


def sign_in_routes(sign_ins: SignIns) -> Blueprint:
    routes = Blueprint("dashboard_sign_in", __name__, url_prefix="/v1/sign-in")

    @routes.post("/code")
    @allow(key_itself)
    @operation()
    async def make_code(body: CodeRequest) -> Code:
        """A code that signs one browser in, at `/#code=CODE`. A token cannot ask for one."""
        user = await calling_user() if body.own_user else None
        if body.own_user and user is None:
            raise RequestError("own_user cannot be kept, since this caller's OS user is not known")
        code = sign_ins.make_code(user)
        return Code(code.text, timestamp(code.expires_at))

    @routes.post("")
    @allow(anyone)
    @operation(CodeRefused, FileError, DiskFull)
    async def sign_in(body: TokenRequest) -> Token:
        """Trade a code for a token, which is sent as the key is."""
        token = sign_ins.trade(body.code, await calling_user())
        return Token(token.text, timestamp(token.expires_at))

    @routes.delete("")
    @allow(key_holder)
    @operation(FileError)
    async def sign_out() -> SignedOut:
        """Revoke every token and code."""
        sign_ins.revoke_all()
        return SignedOut(signed_out=True)

    return routes
