//! Which members of a Patroni cluster are up, and to which its primary can switch over without losing a row.

use serde::Deserialize;
use serde_json::Value;

/// Prints the members, the configuration and the standbys that stream, as [`Status::read`] takes them.
///
/// PostgreSQL is asked too, since Patroni before 3.0.4 calls a standby `running` whether it streams or not.
pub const STATUS_SCRIPT: &str = r#"patronictl list --format json && echo @@ && patronictl show-config && echo @@ &&
psql -XtA -U postgres -c "SELECT application_name FROM pg_stat_replication WHERE state = 'streaming'""#;

/// Switches over to the member `$1`. `--force` only skips the questions.
pub const SWITCHOVER_SCRIPT: &str = r#"patronictl switchover --candidate "$1" --force 2>&1"#;

/// Whether the output of [`SWITCHOVER_SCRIPT`] says that it has worked. Its exit status is 0 either way.
pub fn has_switched_over(output: &str) -> bool {
    output.to_lowercase().contains("switched over to")
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Member {
    member: String,
    role: String,
    /// It is left out for a pod in which Patroni has not started.
    #[serde(default)]
    state: String,
    /// In megabytes, or a word if it is not known. Patroni 4.1 has renamed it.
    #[serde(default, rename = "Lag in MB", alias = "Replay Lag")]
    lag: Value,
    #[serde(default)]
    tags: Value,
}

pub struct Status {
    members: Vec<Member>,
    config: Value,
    streaming: Vec<String>,
}

const CREATING_REPLICA: &str = "creating replica";
const NO_LEADER: &str = "Patroni has no leader that runs";
const PAUSED: &str = "Patroni is paused, and would not start PostgreSQL in a new pod. Run `patronictl resume` in the \
                      primary's pod, and run the rollout again";

/// Whether the PostgreSQL of a pod that is Ready is up.
#[derive(Debug, PartialEq, Eq)]
pub enum Health {
    Up,
    Down(String),
    /// It is not known to be, and the fault may be another member's.
    Unknown(String),
}

/// Why a pod must not be evicted, or a primary cannot switch over.
#[derive(Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Time may change this.
    Passing(String),
    Lasting(String),
}

/// Patroni takes several words for true.
fn is_on(value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    !["null", "false", "off", "no", "0", ""].contains(&text.as_str())
}

impl Member {
    fn may_lead(&self) -> bool {
        let has_no_priority = self.tags["failover_priority"].as_i64().is_some_and(|priority| priority <= 0);
        !is_on(&self.tags["nofailover"]) && !has_no_priority
    }
}

impl Status {
    pub fn read(output: &str) -> Option<Self> {
        let mut parts = output.split("@@\n");
        let members = serde_json::from_str(parts.next()?).ok()?;
        let config = serde_saphyr::from_str(parts.next()?).ok()?;
        Some(Self { members, config, streaming: parts.next()?.lines().map(str::to_owned).collect() })
    }

    /// A paused Patroni neither switches over nor starts PostgreSQL in a new pod.
    fn is_paused(&self) -> bool {
        is_on(&self.config["pause"])
    }

    fn member(&self, pod: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.member == pod)
    }

    fn is_streaming(&self, member: &Member) -> bool {
        member.state == "streaming" || self.streaming.contains(&member.member)
    }

    fn leader(&self) -> Option<&str> {
        let leader = self.members.iter().find(|member| member.role.ends_with("Leader"))?;
        Some(leader.member.as_str()).filter(|name| self.why_down(name).is_none())
    }

    /// How a replacement stands. `peers` are the other pods of its cluster.
    pub fn health(&self, pod: &str, peers: &[&str]) -> Health {
        match self.why_down(pod) {
            None => Health::Up,
            Some(_) if self.leader().is_none() && !peers.is_empty() => Health::Unknown(NO_LEADER.to_owned()),
            // Archive recovery is also the lasting state of a standby that cannot stream, so it does not count here.
            Some(why) if self.state_of(pod) == Some(CREATING_REPLICA) => Health::Unknown(why),
            Some(why) => Health::Down(why),
        }
    }

    /// Why a pod must not be evicted now. A primary with peers switches over first.
    pub fn obstacle_to_eviction(&self, pod: &str, peers: &[&str]) -> Option<Obstacle> {
        if self.is_paused() {
            return Some(Obstacle::Lasting(PAUSED.to_owned()));
        }
        let reason = match self.leader() {
            _ if peers.is_empty() => return None,
            None => NO_LEADER.to_owned(),
            Some(leader) if leader == pod => format!("Patroni has {pod} as the leader, though its label does not"),
            Some(_) if self.why_down(pod).is_some() => return None,
            Some(_) => peers.iter().find_map(|peer| self.why_down(peer))?,
        };
        Some(Obstacle::Passing(reason))
    }

    /// Why a pod's PostgreSQL is not up, if it is not.
    fn why_down(&self, pod: &str) -> Option<String> {
        let Some(member) = self.member(pod) else {
            return Some(format!("Patroni does not have {pod} as a member"));
        };
        let needs_no_stream = member.role.ends_with("Leader") || is_on(&member.tags["nostream"]);
        let runs = ["running", "in archive recovery"].contains(&&*member.state);
        let is_up = self.is_streaming(member) || needs_no_stream && runs;
        (!is_up).then(|| format!("Patroni says that {pod} neither leads nor streams"))
    }

    fn state_of(&self, pod: &str) -> Option<&str> {
        Some(&self.member(pod)?.state)
    }

    /// Says so if a member that is not up is getting its data, which can take hours and a replacement would abort.
    pub fn obstacle_to_replacement(&self, pod: &str) -> Option<Obstacle> {
        self.why_down(pod)?;
        let state = self.state_of(pod).filter(|state| [CREATING_REPLICA, "in archive recovery"].contains(state))?;
        Some(Obstacle::Passing(format!("Patroni says that {pod} is {state}")))
    }

    /// What keeps a member from taking over now.
    fn obstacle(&self, member: &Member) -> Option<&'static str> {
        if !self.is_streaming(member) {
            Some("is not streaming")
        } else if member.lag != 0 {
            Some("has not caught up")
        } else if is_on(&self.config["synchronous_mode"])
            && !["Sync Standby", "Quorum Standby"].contains(&&*member.role)
        {
            Some("is not the synchronous standby")
        } else {
            None
        }
    }

    /// `peers` are the other pods of the cluster, and `mended` those of them that need no restart.
    pub fn candidate(&self, primary: &str, peers: &[&str], mended: &[&str]) -> Result<&str, Obstacle> {
        if self.is_paused() {
            return Err(Obstacle::Lasting("Patroni is paused".to_owned()));
        }
        if self.leader() != Some(primary) {
            return Err(Obstacle::Passing(format!(
                "Patroni does not have {primary} as the leader, though its label does"
            )));
        }
        let is_mended = |member: &&Member| mended.contains(&&*member.member);
        if mended.is_empty() {
            return Err(Obstacle::Lasting("no other member is mended".to_owned()));
        }
        let eligible: Vec<&Member> = self.members.iter().filter(is_mended).filter(|member| member.may_lead()).collect();
        if eligible.is_empty() && self.members.iter().filter(is_mended).count() == mended.len() {
            return Err(Obstacle::Lasting("each mended member is tagged nofailover".to_owned()));
        }
        // The old primary is down from the switchover until its replacement is up.
        if let Some(reason) = peers.iter().find_map(|peer| self.why_down(peer)) {
            return Err(Obstacle::Passing(reason));
        }
        let ready = eligible.iter().find(|member| self.obstacle(member).is_none());
        ready.map(|member| member.member.as_str()).ok_or_else(|| {
            let reasons =
                eligible.iter().filter_map(|it| Some(format!(", since {} {}", it.member, self.obstacle(it)?)));
            Obstacle::Passing(format!("no member can take over from {primary}{}", reasons.collect::<String>()))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The keys that each of the two standbys has other than usual, and the cluster's configuration.
    fn status(first: &Value, second: &Value, config: &str) -> Status {
        let standby = |name: &str, keys: &Value| {
            let mut member = json!({"Member": name, "Role": "Replica", "State": "streaming", "Lag in MB": 0});
            json_patch::merge(&mut member, keys);
            member
        };
        let leader = json!({"Member": "a", "Role": "Leader", "State": "running"});
        let output =
            format!("{}\n@@\nttl: 30\n{config}\n@@\nc\n", json!([leader, standby("b", first), standby("c", second)]));
        Status::read(&output).unwrap()
    }

    fn candidate(first: &Value, second: &Value, config: &str, mended: &[&str]) -> Result<String, Obstacle> {
        status(first, second, config).candidate("a", &[], mended).map(str::to_owned)
    }

    #[test]
    fn a_member_is_up_if_it_leads_or_streams() {
        let running = json!({"State": "running"});
        let up = |first: Value| ["a", "b", "c", "d"].map(|pod| status(&first, &running, "").why_down(pod).is_none());
        assert_eq!(up(json!({})), [true, true, true, false]);
        assert_eq!(up(json!({"State": "in archive recovery", "Tags": {"nostream": true}})), [true, true, true, false]);
        for state in [Some("running"), Some("starting"), Some("start failed"), Some("in archive recovery"), None] {
            assert_eq!(up(json!({"State": state})), [true, false, true, false], "{state:?}");
        }
    }

    #[test]
    fn a_member_goes_if_it_is_down_itself_or_all_others_are_up() {
        let [usual, down] = [json!({}), json!({"State": "starting"})];
        assert_eq!(status(&usual, &usual, "").obstacle_to_eviction("b", &["a", "c"]), None);
        let one_down = status(&down, &usual, "");
        assert_eq!(one_down.obstacle_to_eviction("b", &["a", "c"]), None);
        assert!(matches!(one_down.obstacle_to_eviction("c", &["a", "b"]), Some(Obstacle::Passing(_))));
        assert!(matches!(one_down.obstacle_to_eviction("a", &["c"]), Some(Obstacle::Passing(_))));
        assert_eq!(one_down.obstacle_to_eviction("a", &[]), None);
        let paused = status(&usual, &usual, "pause: true");
        assert!(matches!(paused.obstacle_to_eviction("a", &[]), Some(Obstacle::Lasting(_))));
    }

    #[test]
    fn a_standby_is_not_blamed_while_there_is_no_leader() {
        let mut status = status(&json!({"State": "starting"}), &json!({}), "");
        assert!(matches!(status.health("b", &["a"]), Health::Down(_)));
        status.members.remove(0);
        assert_eq!(status.health("b", &["a"]), Health::Unknown(NO_LEADER.to_owned()));
        assert!(matches!(status.health("b", &[]), Health::Down(_)));
        assert_eq!(status.obstacle_to_eviction("b", &["a"]), Some(Obstacle::Passing(NO_LEADER.to_owned())));
    }

    #[test]
    fn a_member_that_is_getting_its_data_is_not_replaced_and_only_a_new_one_is_not_blamed() {
        for state in ["creating replica", "in archive recovery"] {
            let status = status(&json!({"State": state}), &json!({}), "");
            let reason = format!("Patroni says that b is {state}");
            assert_eq!(status.obstacle_to_replacement("b"), Some(Obstacle::Passing(reason)));
            assert_eq!(matches!(status.health("b", &["a", "c"]), Health::Unknown(_)), state == CREATING_REPLICA);
        }
    }

    #[test]
    fn a_primary_does_not_switch_over_while_any_member_is_down() {
        let status = status(&json!({"State": "start failed"}), &json!({}), "");
        assert!(matches!(status.candidate("a", &["b", "c"], &["b", "c"]), Err(Obstacle::Passing(_))));
    }

    #[test]
    fn only_patronictls_words_show_that_a_switchover_has_worked() {
        assert!(has_switched_over("2026-01-01 00:00:00.1 Successfully switched over to \"b\"\n+ Cluster +"));
        assert!(has_switched_over("Switched over to \"c\" instead of \"b\""));
        assert!(!has_switched_over("Switchover failed, details: 503, Switchover status unknown"));
    }

    #[test]
    fn the_candidate_is_mended_streaming_caught_up_and_allowed_to_lead() {
        let usual = json!({});
        assert_eq!(candidate(&usual, &usual, "", &["b", "c"]).unwrap(), "b");
        assert_eq!(candidate(&usual, &usual, "", &["c"]).unwrap(), "c");
        let before_streaming_state = json!({"State": "running"});
        for unfit in [
            json!({"State": "in archive recovery"}),
            before_streaming_state.clone(),
            json!({"Lag in MB": 3}),
            json!({"Lag in MB": "unknown"}),
            json!({"Lag in MB": null, "Replay Lag": 1}),
            json!({"Tags": {"nofailover": true}}),
            json!({"Tags": {"failover_priority": 0}}),
        ] {
            assert_eq!(candidate(&unfit, &before_streaming_state, "", &["b", "c"]).unwrap(), "c", "{unfit}");
        }
        let synchronous = json!({"Role": "Sync Standby"});
        assert_eq!(candidate(&usual, &synchronous, "synchronous_mode: true", &["b", "c"]).unwrap(), "c");
        let waits = candidate(&usual, &synchronous, "synchronous_mode: on", &["b"]);
        assert!(matches!(waits, Err(Obstacle::Passing(why)) if why.ends_with("b is not the synchronous standby")));
    }

    #[test]
    fn waiting_does_not_help_a_paused_cluster_or_one_with_no_member_that_may_lead() {
        let [usual, tagged] = [json!({}), json!({"Tags": {"nofailover": "true"}})];
        let paused = Obstacle::Lasting("Patroni is paused".to_owned());
        assert_eq!(candidate(&usual, &usual, "pause: true", &["b"]), Err(paused));
        assert!(matches!(candidate(&tagged, &usual, "", &["b"]), Err(Obstacle::Lasting(_))));
        assert!(matches!(candidate(&usual, &usual, "", &[]), Err(Obstacle::Lasting(_))));
        assert!(Status::read("Error: cannot connect\n").is_none());
    }
}
