//! Reports the namespaces that killed trials have left, since they can hold copies of Secrets.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use kube::api::{Api, PartialObjectMeta};
use kube::runtime::watcher::Config;
use tokio::time::{Instant, sleep};

use super::Shared;
use crate::cluster::Item;
use crate::cluster::watch::{self, Change};
use crate::pod::names;
use crate::server::events::{Held, Reason, Report, Subject};
use crate::trial::leftover::{self, ABANDONED, RENEWAL};

struct TrialNamespace {
    uid: String,
    changed: Instant,
    report: Option<Held>,
}

pub(super) async fn run(shared: &Shared) {
    let known = Mutex::new(HashMap::<String, TrialNamespace>::new());
    let lock = || known.lock().unwrap_or_else(PoisonError::into_inner);
    let handle = |change: Change<'_, PartialObjectMeta<Namespace>>| match change {
        Change::Applied(namespace) if leftover::is_of_trial(&namespace) => {
            let uid = namespace.uid().unwrap_or_default();
            lock().insert(namespace.name_any(), TrialNamespace { uid, changed: Instant::now(), report: None });
        }
        Change::Applied(namespace) => drop(lock().remove(&namespace.name_any())),
        Change::Deleted((_, name)) => drop(lock().remove(&name)),
        Change::Listed(listed) => lock().retain(|name, _| listed.contains(&(String::new(), name.clone()))),
        Change::Undecodable(_) | Change::Failed(_) => {}
    };
    let report = async {
        loop {
            sleep(RENEWAL).await;
            for (name, namespace) in lock().iter_mut().filter(|(_, namespace)| namespace.changed.elapsed() >= ABANDONED)
            {
                namespace.report.get_or_insert_with(|| {
                    let subject = Subject::core(name, "Namespace", name, &namespace.uid);
                    let note = format!("Not cleaned up: {}.", leftover::explain(name));
                    shared.events.hold(Report::new(&subject, Reason::Unreconciled, &note))
                });
            }
        }
    };
    let api: Api<Item<PartialObjectMeta<Namespace>>> = Api::all(shared.client.clone());
    tokio::join!(
        watch::for_each(api, Config::default().labels(names::TRIAL), "the namespaces of trials", handle),
        report
    );
}
