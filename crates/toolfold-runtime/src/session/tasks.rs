//! Tasks: requests about one go to the server that began it.
//!
//! A task keeps its id unless another server has used the same. For a gateway's caller the id
//! always names the server, since any replica may be asked about it, and is sealed to that caller.

use futures_util::future::join_all;

use toolfold_wire::{Host, Json, Object, RpcError, Signer, upstream::Call};

use super::{
    CallError, Session,
    relay::{self, Terms},
};
use crate::upstream::Lease;

/// Between a server's name, which cannot hold it, and that server's own id.
const SEPARATOR: char = '~';
const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

impl Session {
    /// Answers `tasks/get`, `tasks/result`, `tasks/update` and `tasks/cancel`.
    pub async fn task_request(
        &self,
        method: &str,
        mut params: Object,
        host: &Host,
    ) -> Result<Object, CallError> {
        let (view, id) = (self.view(), params.decode::<String>("taskId").unwrap_or_default());
        let named = || {
            let opened = self.task_signer().map_or(Some(&*id), |signer| signer.open(&id))?;
            opened.split_once(SEPARATOR).map(|(server, own)| (server.to_owned(), own))
        };
        // After a restart a remote server's task lives on, though we have forgotten it.
        let only_candidate = || {
            let mut candidates =
                view.servers.keys().filter(|it| view.greeting(it).is_some_and(|it| it.has_tasks()));
            let only = candidates
                .next()
                .filter(|_| candidates.next().is_none() && self.0.pool.users.is_owner());
            only.map(|server| (server.clone(), &*id))
        };
        let owner = self
            .0
            .tasks
            .get(&id)
            .map(|server| (server, &*id))
            .or_else(named)
            .or_else(only_candidate);
        let (source, own_id) = owner
            .and_then(|(server, own_id)| Some((view.source(&server)?, own_id)))
            .ok_or_else(|| RpcError::invalid_params("There is no such task."))?;
        params.set("taskId", Json::of(own_id));
        let mut lease = self.lease(source, host).await?;
        let call = Call::new(method, params, host, source.config.timeout);
        let result = relay::send(
            &mut lease,
            call,
            &Terms { is_repeatable: method == "tasks/get", ..Terms::READ },
        )
        .await?;
        Ok(self.name_tasks(&source.config.name, result))
    }

    /// Answers `tasks/list` with the first page from each of this caller's running servers.
    pub async fn list_tasks(&self, host: &Host) -> Object {
        let lists = join_all(self.0.pool.all().into_iter().map(async |upstream| {
            let connection =
                upstream.running().filter(|it| it.greeting().declares("/tasks/list"))?;
            let config = &upstream.source().config;
            let page = connection
                .request(Call::new("tasks/list", Object::new(), host, config.timeout))
                .await
                .ok()?;
            let tasks = page.get("tasks")?.as_array()?;
            Some(
                tasks
                    .iter()
                    .filter_map(Json::as_object)
                    .map(|it| self.name_tasks(&config.name, it).text())
                    .collect::<Vec<_>>(),
            )
        }));
        Object::new().with("tasks", Json::array(lists.await.into_iter().flatten().flatten()))
    }

    /// Gives each task in a result the id that the host is to know it by.
    pub(super) fn name_tasks(&self, server: &str, mut result: Object) -> Object {
        if let Some(task) = result.object("task") {
            result.set("task", self.name_task(server, task));
        }
        if let Some(meta) = result.object("_meta")
            && let Some(related) = meta.object(RELATED_TASK)
        {
            result.set("_meta", meta.with(RELATED_TASK, self.name_task(server, related)));
        }
        self.name_task(server, result)
    }

    fn name_task(&self, server: &str, mut result: Object) -> Object {
        if let Some(id) = result.decode::<String>("taskId") {
            let is_free = self.0.tasks.get(&id).is_none_or(|owner| owner == server);
            if is_free && self.0.pool.users.is_owner() {
                self.0.tasks.insert(id, server);
            } else {
                let named = format!("{server}{SEPARATOR}{id}");
                let sealed = self.task_signer().map(|signer| signer.seal(&named));
                result.set("taskId", Json::of(&sealed.unwrap_or(named)));
            }
        }

        result
    }

    fn task_signer(&self) -> Option<Signer> {
        self.0.pool.users.caller().map(|caller| caller.signer.scoped("task"))
    }
}

/// Whether the tool runs only as a task (2025-11-25), while the host has asked for a plain result.
pub(super) fn needs_waiting(lease: &Lease, call: &Call<'_>) -> bool {
    let requires_task = |tool: &str| {
        let execution =
            tool.contains("taskSupport").then(|| Object::parse(tool).ok()?.object("execution"));
        execution
            .flatten()
            .is_some_and(|it| it.string("taskSupport").as_deref() == Some("required"))
    };
    lease.connection.greeting().declares("/tasks")
        && call.params.get("task").is_none()
        && call.tool_json.is_some_and(requires_task)
}

/// Begins the task and waits for its result. A host that stops waiting cancels it.
pub(super) async fn run_and_wait(
    lease: &mut Lease,
    mut call: Call<'_>,
    terms: &Terms<'_>,
) -> Result<Object, CallError> {
    let (host, timeout) = (call.host, call.timeout);
    call.params.set("task", Object::new());
    let created = relay::send(lease, call, &Terms { is_repeatable: false, ..*terms }).await?;
    let Some(id) = created.object("task").and_then(|task| task.get("taskId").cloned()) else {
        return Ok(created);
    };
    let (params, connection) = (Object::new().with("taskId", id), lease.connection.clone());
    let (finished, is_finished) = tokio::sync::oneshot::channel();
    let cancellation = params.clone();
    tokio::spawn(async move {
        if is_finished.await.is_err() {
            connection
                .request(Call::new("tasks/cancel", cancellation, &Host::absent(), timeout))
                .await
                .ok();
        }
    });
    let waiting = lease.connection.call(Call::new("tasks/result", params, host, timeout));
    let result = waiting.await.map_err(|failure| relay::describe(lease.upstream(), failure))?;
    finished.send(()).ok();
    Ok(result)
}
