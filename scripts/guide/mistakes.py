"""A wrong page, and the fault that each of its parts must cause."""

NOTES = "examples/notes/openapi.yaml"

# The Markdown, and words of its fault.
MISTAKES = [
    (f"```sh\ntoolkiln inspekt {NOTES}\n```", "unrecognized subcommand"),
    (f"```sh\ntoolkiln inspect {NOTES} \\\n  --colour\n```", "'--colour'"),
    ("```sh\ntoolkiln inspect examples/gone.yaml | cat\n```", "exited with 2"),
    ("```sh\nsource <(toolkiln completions csh)\n```", "'csh'"),
    (f"```sh\ntoolkiln serve {NOTES} --overlay gone.json\n```", "gone.json"),
    (f"```sh\ntoolkiln serve {NOTES} --listen 0.0.0.0:80 --team gone\n```", "gone"),
    (f"```sh\ntoolkiln curate {NOTES} --provider openai --modell M\n```", "'--modell'"),
    (f"```sh\ntoolkiln call {NOTES} list_notes --base-url https://example.com\n```", "/notes"),
    ("```sh\ndocker run -i toolkiln serve --mok\n```", "'--mok'"),
    ("```sh\ncargo install --path crates/gone\n```", "crates/gone"),
    ("```sh\ncargo test --lockd\n```", "'--lockd'"),
    ("```sh\nscripts/check-gone\n```", "exited with 127"),
    (f"```console\n$ toolkiln inspect {NOTES}\n…\nenabled write create_note …\n…\n```", "shows"),
    (f"```console\n$ toolkiln inspect {NOTES}\nSTATUS …\nwithheld …\n```", "shows"),
    ("```console\ntoolkiln pending\n```", "starts with"),
    ("""```sh\necho '{"a": 1}' >it; echo '[{"a": 2}]' | shows it\n```""", "not in"),
    ("```yaml\ntimeout_second: 30\n```", "timeout_second"),
    ('```json\n{"a": 1,}\n```', "Expecting"),
    ("```lisp\n(car it)\n```", "nothing checks"),
    ("[A page](guide/gone.md)", "no such file"),
    ("[A heading](README.md#gone)", "no such heading"),
    ("`toolkiln inspekt`", "no such command"),
    ("`inspect --listen`", "no such flag"),
    ("`--lisen`", "no such flag"),
    ("`examples/gone`", "no such file"),
]
