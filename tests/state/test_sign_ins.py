import time

import pytest

from roost.state.errors import CodeRefused
from roost.state.sign_ins import CODE_LIFETIME, TOKEN_LIFETIME, SignIns


def test_codes_and_tokens_expire(tmp_path, monkeypatch):
    sign_ins, now = SignIns(tmp_path / "secret", "key"), time.time()
    token, code = sign_ins.trade(sign_ins.make_code(None).text, None), sign_ins.make_code(None)

    monkeypatch.setattr(time, "time", lambda: now + CODE_LIFETIME + 60)
    assert sign_ins.check(token.text) == token
    with pytest.raises(CodeRefused, match="expired"):
        sign_ins.trade(code.text, None)

    monkeypatch.setattr(time, "time", lambda: now + TOKEN_LIFETIME + 60)
    assert sign_ins.check(token.text) is None
