"""What a caption never quotes. Every secret here is made up."""

from random import Random
from string import ascii_letters, digits

import pytest
from mnemonic import Mnemonic

from unicap.model.contract.reply import TextLine
from unicap.model.perception.text.private import without_secrets
from unicap.model.text.secrets import holds_secret

SECRETS = """Password: sunshine
    The Wi-Fi password is tangerine
    DB_PASSW0RD=kite
    export STRIPE_KEY=abc
    "api_key": "orchard"
    Passwort: Sonnenblume
    密码：abcdef
    mysql -u root -pkite
    postgres://admin:kite@db/shop
    AKIAIOSFODNN7EXAMPLE
    Tr0ub4dor&3
    Plum-7731-Kite
    Your code is 482 913
    482913 is your Acme code
    PIN 4417
    Address88 Maple Street
    Passwordautumnleaf
    Phone555-0173
    Kennwort Apfelbaum
    Pre-shared key lemon tree house
    The alarm is 8 8 3 1
    QW7T 9PLM 22XZ
    KXTR-PLMQ
    Enter the code WDJB-MJHT
    VK7JG-NPHTM-C97JM
    4111 1111 1111 1111
    Visa •••• 4242
    DE89 3704 0044 0532 0130 00
    078-05-1120
    Write to ana@mail.example
    Call (202) 555-0142
    +44 20 7946 0958
    01.99.00.12.34
    12 Sample Lane, Testville
    4100 N 5th Ave
    Musterstraße 12
    8 rue des Lilas
    Springfield, IL 62704
    79104 Freiburg
    Leeds LS1 4AB
    Password - tangerine
    Log in with password letmein
    I changed the password to marigold
    Wi-Fi code bluepelican
    Network: Home / Key: mangotree
    admin / hunter2
    Use 739204 to sign in
    Lockbox 4417
    CVV 123
    Door code 1984
    2019 is your login code
    jbsw y3dp ehpk 3pxp
    ana at mail dot example
    Come to 27 Elm Road tonight
    Am Markt 3, 10115 Berlin
    apple river stone cloud tiger lamp"""  # noqa: RUF001
HEADINGS = """Reset your password
    Your password is too short
    Enter the verification code
    API keys
    Passwords
    Passwordless sign-in
    Phones
    Password reset
    Forgot password?
    REAL-TIME
    Pass rate by year
    Sign in to your account
    Advent of Code 2023
    Error code 404
    Population, 1952-2007
    Released on 2024-03-18
    1,250,000 downloads
    Top 10 Road Trips
    5 Ways to Drive
    ResNet-50 on ImageNet
    Follow @unicap
    Author: Jane Austen
    The author is Mary Shelley
    Local authority: Leeds
    Username and password
    Sign in with password or passkey
    Reset your password to continue
    make your next move
    1990 2000 2010 2020"""


def left(*rows):
    """A row is a text, or several that stand side by side."""
    lines = [
        TextLine(text, (0.05 + 0.3 * at, 0.07 * row, 0.3 + 0.3 * at, 0.07 * row + 0.04), 0.99)
        for row, texts in enumerate(rows)
        for at, text in enumerate([texts] if isinstance(texts, str) else texts)
    ]
    return [line.text for line in without_secrets(lines)]


@pytest.mark.parametrize("text", [line.strip() for line in SECRETS.splitlines()])
def test_a_secret_is_known_by_itself(text):
    assert holds_secret(text)


@pytest.mark.parametrize("text", [line.strip() for line in HEADINGS.splitlines()])
def test_a_heading_is_no_secret(text):
    assert left(text) == [text]


def test_a_value_is_known_by_its_label_above_or_beside_it():
    assert left("Home", "Password", "correct horse battery") == ["Home", "Password"]
    assert left("Home", ["Password", "sunshine"]) == ["Home", "Password"]
    assert left("Guest Wi-Fi", "bluepelican") == ["Guest Wi-Fi"]
    assert left("482 913", "Your verification code") == ["Your verification code"]
    assert left(["Site", "Password"], ["Shop", "kite"], ["Bank", "plum"]) == [
        "Site",
        "Password",
        "Shop",
        "Bank",
    ]
    assert left("12 Sample Lane", "Testville", "Thanks for your order") == ["Thanks for your order"]


def test_a_sentence_under_a_heading_about_passwords_stays():
    lines = ["Reset your password", "We will send you a link"]
    assert left(*lines) == lines


def test_random_keys_and_recovery_words_in_any_layout_are_left_out():
    random, words = Random(0), Mnemonic("english").wordlist
    for _ in range(50):
        assert holds_secret("".join(random.choices(ascii_letters + digits, k=32)))
        numbered = random.choice(["{1}", "{0}. {1}"])
        cells = [numbered.format(*one) for one in enumerate(random.sample(words, 12), 1)]
        across = random.choice([1, 2, 3])
        assert left("My Notes", *(cells[at : at + across] for at in range(0, 12, across))) == ["My Notes"]
