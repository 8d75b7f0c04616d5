//! What each thing that people do becomes.

use hermit_core::Trigger;
use hermit_forge::delivery::{Delivery, Webhook};
use hermit_testkit::{
    forge::{self, Courier, Edit, Forge, Kind, Person, WEBHOOK_SECRET},
    wait,
};

use crate::{Stage, on_each_forge};

pub fn read(sent: &forge::Delivery) -> Delivery {
    let provider = sent.kind.name().parse().unwrap();
    let webhook = Webhook {
        provider,
        secret: WEBHOOK_SECRET.into(),
        previous_secret: None,
        trigger_tags: vec!["@hermit".into()],
    };
    let seal = webhook.seal(&sent.headers, &sent.body);
    webhook.open(seal, &sent.headers, &sent.body).delivery.expect("an authentic one").unwrap()
}

pub struct Ear {
    courier: Courier,
    heard: usize,
}

impl Ear {
    pub async fn on(forge: &impl Forge) -> Self {
        let courier = Courier::start(forge.site().kind).await;
        forge.add_webhook(&courier.url()).await;
        Self { courier, heard: 0 }
    }

    /// The next delivery that is not ignored.
    async fn next(&mut self) -> Delivery {
        let (index, delivery) = wait::until_some("a delivery that counts", async || {
            let history = self.courier.history();
            let mut new = history.iter().map(|(sent, _)| read(sent)).enumerate().skip(self.heard);
            new.find(|(_, delivery)| !matches!(delivery, Delivery::Ignored(_)))
        })
        .await;
        self.heard = index + 1;
        delivery
    }

    pub async fn trigger(&mut self) -> Trigger {
        match self.next().await {
            Delivery::Review(_, trigger) => trigger,
            other => panic!("no trigger: {other:?}"),
        }
    }
}

on_each_forge!(a_request_is_the_comment_that_the_discussions_hold);
async fn a_request_is_the_comment_that_the_discussions_hold(stage: Stage<impl Forge>) {
    let (people, pull) = (&stage.people, stage.id.number);
    let thread = stage.start_thread(Person::Bot, 1, "Wrong").await;
    let mut ear = Ear::on(people).await;

    people.reply(pull, thread, Person::Writer, "Good catch, thanks!").await;
    people.comment(pull, Person::Bot, "@hermit\n\n<!-- hermit:v1 refusal 1 -->").await;
    if people.site().kind != Kind::Gitea {
        people.comment(pull, Person::OtherBot, "@hermit").await;
        people.comment(pull, Person::Writer, "The list is sorted").await;
    }
    people.reply(pull, thread, Person::Writer, "The list is never empty").await;
    let reply = ear.trigger().await;
    people.comment(pull, Person::Outsider, "@hermit why?").await;
    let mention = ear.trigger().await;

    let comments: Vec<_> =
        stage.discussions().await.into_iter().flat_map(|it| it.comments).collect();
    for (trigger, text) in [(reply, "The list is never empty"), (mention, "@hermit why?")] {
        let Trigger::Request(request) = trigger else { panic!("no request") };
        let comment = comments.iter().find(|it| it.body == text).unwrap();
        assert_eq!(
            (&*request.text, request.id, &request.author),
            (text, comment.id, &comment.author)
        );
    }
    let bots = comments.iter().filter(|it| it.by_bot).count();
    assert_eq!(bots, usize::from(people.site().kind != Kind::Gitea));
}

on_each_forge!(drafts_labels_and_reviewers_are_heard);
async fn drafts_labels_and_reviewers_are_heard(stage: Stage<impl Forge>) {
    let (people, pull) = (&stage.people, stage.id.number);
    people.edit(pull, Edit::Label("wip")).await;
    let head = stage.pull().await.head;
    let push = |draft| Trigger::Push { head: head.clone(), base_branch: "main".into(), draft };
    let mut ear = Ear::on(people).await;

    people.edit(pull, Edit::Draft).await;
    assert!(matches!(ear.next().await, Delivery::Recheck(..)));
    people.edit(pull, Edit::Unlabel("wip")).await;
    assert_eq!(ear.trigger().await, push(true));
    people.edit(pull, Edit::Ready).await;
    assert_eq!(ear.trigger().await, push(false));

    let mut digests = Vec::new();
    for asked in [Person::Bot, Person::Outsider, Person::Bot] {
        people.request_review(pull, Person::Writer, asked).await;
        let Trigger::Assignment { delivery, by, reviewers } = ear.trigger().await else {
            panic!("no assignment")
        };
        assert_eq!(
            (&*by.login, &*reviewers),
            (Person::Writer.login(), &[asked.login().to_owned()][..])
        );
        assert!(!digests.contains(&delivery));
        digests.push(delivery);
    }

    people.edit(pull, Edit::Close).await;
    assert!(matches!(ear.next().await, Delivery::Recheck(..)));
}

#[test]
fn a_redelivery_with_a_new_id_is_the_same_event() {
    let payload = r#"{"action": "reviewed", "repository": {"full_name": "a/b"}, "pull_request": {"number": 1}}"#;
    let [first, again] =
        [(); 2].map(|()| forge::Delivery::new(Kind::Gitea, "pull_request_approved", payload));
    assert_ne!(first.headers["x-gitea-delivery"], again.headers["x-gitea-delivery"]);
    assert!(matches!(read(&first), Delivery::Review(_, Trigger::Unheard { .. })));
    assert_eq!(read(&first), read(&again));
}
