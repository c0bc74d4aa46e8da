import pytest

from zsx.config.endpoints import providers
from zsx.config.settings import parse_settings

GOOGLE = "https://generativelanguage.googleapis.com"


@pytest.mark.parametrize(
    ("name", "table", "protocol", "url"),
    [
        ("openai", "", "openai-responses", "https://api.openai.com/v1"),
        ("openai", 'base_url = "https://eu.api.openai.com/v1"', "openai-responses", None),
        ("openai", 'base_url = "http://127.0.0.1:1/v1"', "openai-chat", None),
        ("openai", 'base_url = "http://127.0.0.1:1/v1", chain = true', "openai-responses", None),
        (
            "openai",
            'base_url = "http://127.0.0.1:1/v1", protocol = "openai-responses"',
            "openai-responses",
            None,
        ),
        ("gemini", "", "gemini", GOOGLE),
        ("gemini", 'base_url = "http://127.0.0.1:1"', "gemini", "http://127.0.0.1:1"),
        ("gemini", 'base_url = "http://127.0.0.1:1/v1beta/openai/"', "openai-chat", None),
        ("gemini", 'protocol = "openai-chat"', "openai-chat", f"{GOOGLE}/v1beta/openai"),
    ],
)
def test_a_url_and_a_protocol_imply_each_other(tmp_path, name, table, protocol, url):
    provider = providers(parse_settings(f"providers.{name} = {{ {table} }}", tmp_path))[name]
    assert provider.protocol == protocol and url in (None, provider.base_url)
