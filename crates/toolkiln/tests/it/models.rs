//! The model client, against a scripted endpoint in each protocol.

use serde_json::{Value, json};
use toolkiln_model::{Conversation, Model, ModelError, Tokens, Tool};

use crate::support::model::{PROVIDERS, Provider, Scripted, Turn};
use crate::support::{Reply, TOKEN, Upstream};

async fn ask(model: &Model) -> Result<Value, ModelError> {
    let schema =
        json!({"type": "object", "properties": {"sum": {"type": "integer"}}, "required": ["sum"]});
    model.json("Add.", "1 and 2", &schema).await
}

#[tokio::test]
async fn tool_calls_and_their_results_make_the_round_trip() {
    for provider in PROVIDERS {
        let calls = Turn::Calls(vec![("add", json!({"a": 1})), ("add", json!({"a": 2}))]);
        let script = Scripted::new(provider, vec![calls, Turn::says("Three.")]);
        let model = script.connect("--price 1000,10000");
        let mut talk = Conversation::new("Be brief.", "Add them.");
        let input_schema = json!({"type": "object", "properties": {"a": {"type": "integer"}}});
        talk.offer([Tool { name: "add".into(), description: "Adds".into(), input_schema }]);
        let calls = model.chat(&mut talk).await.unwrap().calls;
        assert_eq!((calls[1].name.as_str(), &calls[1].arguments), ("add", &json!({"a": 2})));
        talk.results(calls.into_iter().map(|call| (call.id, "done".into())));
        assert_eq!(model.chat(&mut talk).await.unwrap().text, "Three.");
        assert_eq!(
            model.spent().to_string(),
            "2 requests, 200 tokens in and 20 out, costing 0.4000"
        );
        let [tool, id] = match provider {
            Provider::OpenAi => ["/tools/0/function/name", "/messages/4/tool_call_id"],
            Provider::Anthropic => ["/tools/0/name", "/messages/2/content/1/tool_use_id"],
        };
        let second = &script.asked()[1];
        assert_eq!(second.pointer(tool).unwrap(), "add");
        assert_eq!(second.pointer(id).unwrap(), "call_1");
    }
}

#[tokio::test]
async fn a_schema_goes_in_the_protocols_own_field_or_in_the_prompt() {
    for (provider, field) in PROVIDERS.into_iter().zip(["response_format", "output_config"]) {
        let script = Scripted::new(provider, vec![Turn::says("```json\n{\"sum\": 3}\n```")]);
        for flags in ["", "--schema-in-prompt"] {
            assert_eq!(ask(&script.connect(flags)).await.unwrap(), json!({"sum": 3}));
            let request = script.asked().remove(0);
            assert_eq!(request[field].to_string().contains("sum"), flags.is_empty());
            assert!(request.to_string().contains("sum") && request["max_tokens"] == 4096);
        }
    }
}

#[tokio::test]
async fn a_models_name_is_sent_as_written() {
    for provider in PROVIDERS {
        let script = Scripted::new(provider, vec![Turn::says("{}")]);
        for name in ["qwen-max", "team::small"] {
            ask(&script.connect(&format!("--model {name}"))).await.unwrap();
            let request = script.asked().remove(0);
            assert_eq!(request["model"], name);
            for field in ["/reasoning_effort", "/thinking", "/output_config/effort"] {
                assert_eq!(request.pointer(field), None, "{request}");
            }
        }
    }
}

#[tokio::test]
async fn a_reply_that_is_no_answer_says_what_it_is() {
    let declined = json!({
        "choices": [{"message": {"content": null, "refusal": "No."}, "finish_reason": "stop"}],
        "content": [], "stop_reason": "refusal",
    });
    let escaped = format!(r#"{{"detail": "\u{:04x}{}"}}"#, TOKEN.as_bytes()[0], &TOKEN[1..]);
    for provider in PROVIDERS {
        for (turn, said) in [
            (Turn::says(format!("{{}}{}", " ".repeat(8 << 20))), "longer than 8 MB"),
            (Turn::Http(Reply::json(200, json!({"error": {"message": "Broke"}}))), "error: Broke"),
            (Turn::Http(Reply::json(200, &declined)), "the model declined"),
            (Turn::Http(Reply::json(401, &escaped)), r#"{"detail":"[redacted]"}"#),
            (Turn::Http(Reply::json(404, "No /?key=open%2Bsesame")), "No /?key=[redacted]"),
        ] {
            let script = Scripted::new(provider, vec![turn]);
            let url = format!("{}?key=open%2Bsesame", script.endpoint.url);
            let model = script.connect(&format!("--model-key-env KEY --model-url {url}"));
            let asked = tokio::spawn(async move { ask(&model).await });
            let error = asked.await.unwrap().unwrap_err().to_string();
            assert!(error.contains(said), "{error}");
        }
    }
}

#[tokio::test]
async fn hidden_reasoning_and_what_a_gateway_lost_are_charged() {
    let reasoned = json!({
        "choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 900},
    });
    let turns = [Reply::json(200, reasoned), Reply::json(502, "{}").with("retry-after: 0")];
    let script = Scripted::new(Provider::OpenAi, turns.map(Turn::Http).into());
    let model = script.connect("--max-tokens 8000");
    ask(&model).await.unwrap();
    assert_eq!(model.spent().tokens, Some(Tokens { input: 100, output: 800 }));
    assert_eq!(ask(&model).await, Err(ModelError::Cap { flag: "--max-tokens" }));
    assert_eq!(script.asked().len(), 2);
}

#[tokio::test]
async fn a_key_is_sent_only_when_named_and_is_never_repeated_or_redirected() {
    for (provider, header) in PROVIDERS.into_iter().zip(["authorization", "x-api-key"]) {
        let elsewhere = Upstream::ok();
        let turns = vec![
            Turn::says("{}"),
            Turn::says(json!({"key": TOKEN})),
            Turn::Http(Reply::json(
                401,
                json!({"error": {"message": format!("Bad \u{1b}{TOKEN}")}}),
            )),
            Turn::Http(Reply::json(307, "{}").with(&format!("location: {}", elsewhere.url))),
        ];
        let script = Scripted::new(provider, turns);
        ask(&script.connect("")).await.unwrap();
        assert_eq!(script.endpoint.take()[0].header(header), None);
        let model = script.connect("--model-key-env KEY");
        assert_eq!(ask(&model).await.unwrap(), json!({"key": "[redacted]"}));
        assert!(script.endpoint.take()[0].header(header).unwrap().ends_with(TOKEN));
        let refusal = ask(&model).await.unwrap_err().to_string();
        assert!(refusal.ends_with(r"answered 401: Bad \u{1b}[redacted]"), "{refusal}");
        assert!(matches!(ask(&model).await, Err(ModelError::Refused { status: 307, .. })));
        assert!(elsewhere.take().is_empty());
    }
}

#[tokio::test]
async fn what_may_pass_is_retried_and_nothing_else() {
    let status =
        |code, pause| Turn::Http(Reply::json(code, "{}").with(&format!("retry-after: {pause}")));
    for provider in PROVIDERS {
        for (first, flags, requests, is_answered) in [
            (vec![status(429, 0), status(529, 0)], "", 3, true),
            (vec![Turn::Http(Reply::HangUp)], "", 2, true),
            (vec![status(503, 0), status(503, 0)], "--model-retries 1", 2, false),
            (vec![status(429, 86400)], "", 1, false),
            (vec![status(400, 0)], "", 1, false),
        ] {
            let script = Scripted::new(provider, [first, vec![Turn::says("{}")]].concat());
            let answer = ask(&script.connect(flags)).await;
            assert_eq!((script.asked().len(), answer.is_ok()), (requests, is_answered));
        }
        let silent = Scripted::new(provider, vec![Turn::Http(Reply::Silence)]);
        let model = silent.connect("--model-timeout 1 --model-retries 0");
        assert!(matches!(ask(&model).await, Err(ModelError::Timeout { .. })));
        assert_eq!(model.spent().tokens, None);
    }
}

#[tokio::test]
async fn a_malformed_answer_is_named_and_still_counted() {
    for provider in PROVIDERS {
        let turns = vec![
            Turn::says("Three."),
            Turn::CutOff("{\"sum\""),
            Turn::Http(Reply::of(200, "text/html", "<p>Log in</p>")),
            Turn::Http(Reply::json(200, "{}")),
            Turn::Http(Reply::json(200, "[")),
        ];
        let model = Scripted::new(provider, turns).connect("");
        assert_eq!(ask(&model).await, Err(ModelError::Malformed("it holds no JSON object".into())));
        assert_eq!(ask(&model).await, Err(ModelError::CutOff));
        assert_eq!(model.spent().tokens, Some(Tokens { input: 200, output: 20 }));
        for _ in 0..3 {
            assert!(matches!(ask(&model).await, Err(ModelError::Malformed(_))));
        }
    }
}

#[tokio::test]
async fn the_cap_holds_whether_or_not_the_endpoint_counts() {
    for provider in PROVIDERS {
        // Each request could use 10,000 tokens out, and between 1,000 and 2,000 in.
        for (turn, cap, flag, answers) in [
            (Turn::Uncounted("{}"), "--max-tokens 25000", "--max-tokens", 2),
            (Turn::says("{}"), "--price 0,1 --max-cost 0.010035", "--max-cost", 4),
            (Turn::says("{}"), "--max-tokens 10000", "--max-tokens", 0),
        ] {
            let is_counted = matches!(turn, Turn::Says(_));
            let script = Scripted::new(provider, vec![turn]);
            let model = script.connect(&format!("--max-answer-tokens 10000 {cap}"));
            for _ in 0..answers {
                ask(&model).await.unwrap();
            }
            assert_eq!(ask(&model).await, Err(ModelError::Cap { flag }));
            assert_eq!(
                (script.asked().len(), model.spent().tokens.is_some()),
                (answers, is_counted)
            );
        }
    }
}
