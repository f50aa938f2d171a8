//! The HTTP servers: admission over TLS, and health and metrics in the plain.

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use actix_web::dev::Server;
use actix_web::http::StatusCode;
use actix_web::http::header::{CONTENT_LENGTH, ContentType};
use actix_web::web::{self, Bytes, BytesMut, Payload};
use actix_web::{App, HttpRequest, HttpResponse, HttpServer};
use futures::StreamExt;
use rustls::server::ResolvesServerCert;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::review::BadRequest;
use super::route::{ROUTES, Route};
use crate::server::metrics::Metrics;

/// The largest request. An update carries two objects, each of which can be 3 MiB.
const MAX_BODY: usize = 8 << 20;
/// Bodies up to this size, which is every ordinary pod's, never wait for memory that others hold.
const SMALL_BODY: usize = 128 << 10;
/// The bytes that larger bodies may hold at one time.
static LARGE_BODIES: Semaphore = Semaphore::const_new(2 * MAX_BODY);
/// Longer than the API server waits for an answer.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// Above the 90 seconds for which the API server keeps an idle connection, so that no call races a close.
const KEEP_ALIVE: Duration = Duration::from_secs(120);
/// Handshakes that can be under way on one worker. At the default, 256 silent clients stop all others.
const HANDSHAKES: usize = 25_000;

type Refusal = (StatusCode, &'static str);

async fn read_body(
    request: &HttpRequest,
    mut payload: Payload,
) -> Result<(Bytes, Option<SemaphorePermit<'static>>), Refusal> {
    const TOO_LARGE: Refusal = (StatusCode::PAYLOAD_TOO_LARGE, "the request exceeds the limit of 8 MiB");
    let declared = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if declared > Some(MAX_BODY) {
        return Err(TOO_LARGE);
    }
    let mut body = BytesMut::new();
    let mut held = None::<SemaphorePermit<'static>>;
    while let Some(chunk) = payload.next().await {
        let chunk = chunk.map_err(|_| (StatusCode::BAD_REQUEST, "the request's body was not received completely"))?;
        if body.is_empty() && declared == Some(chunk.len()) {
            return Ok((chunk, None));
        }
        let size = body.len() + chunk.len();
        if size > MAX_BODY {
            return Err(TOO_LARGE);
        }
        if size > SMALL_BODY {
            let more = LARGE_BODIES.try_acquire_many(u32::try_from(chunk.len()).unwrap_or(u32::MAX));
            let more = more.map_err(|_| (StatusCode::TOO_MANY_REQUESTS, "too many large requests are under way"))?;
            match &mut held {
                Some(held) => held.merge(more),
                None => held = Some(more),
            }
        }
        body.extend_from_slice(&chunk);
    }
    Ok((body.freeze(), held))
}

/// What answers the requests.
pub trait Admit: Send + Sync + 'static {
    /// Turns a request's body into an answer's.
    fn admit(&self, body: &[u8], route: &Route) -> Result<Vec<u8>, BadRequest>;

    /// Hears of a request that got no answer.
    fn refused(&self, _route: &Route, _reason: &'static str) {}
}

async fn handle(
    request: HttpRequest,
    payload: Payload,
    route: &'static Route,
    webhook: Arc<dyn Admit>,
) -> HttpResponse {
    const TOO_SLOW: Refusal = (StatusCode::REQUEST_TIMEOUT, "the request's body took more than 10 seconds");
    let read = tokio::time::timeout(BODY_TIMEOUT, read_body(&request, payload)).await.unwrap_or(Err(TOO_SLOW));
    let answer = match read {
        // The API server sends every request over one connection, so a large one must not hold up its worker.
        Ok((body, held)) if body.len() > SMALL_BODY => {
            let webhook = webhook.clone();
            let admit = move || (webhook.admit(&body, route), held).0;
            web::block(admit).await.map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "podmend is shutting down"))
        }
        read => read.map(|(body, _)| webhook.admit(&body, route)),
    };
    // The details can quote the request, so only the caller gets them.
    let ((status, reason), details) = match answer {
        Ok(Ok(answer)) => return HttpResponse::Ok().content_type(ContentType::json()).body(answer),
        Ok(Err(error)) => ((StatusCode::BAD_REQUEST, "the request is not a valid AdmissionReview"), error.to_string()),
        Err(refusal) => (refusal, refusal.1.to_owned()),
    };
    webhook.refused(route, reason);
    HttpResponse::build(status).content_type(ContentType::plaintext()).force_close().body(details)
}

/// Serves every route. The caller stops it through its handle.
pub fn admission(
    listener: TcpListener,
    certificate: Arc<dyn ResolvesServerCert>,
    webhook: Arc<dyn Admit>,
) -> io::Result<Server> {
    let tls = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .with_no_client_auth()
        .with_cert_resolver(certificate);
    let app = move || {
        ROUTES.iter().fold(App::new(), |app, route| {
            let webhook = webhook.clone();
            app.service(
                web::resource(route.path)
                    .post(move |request, payload| handle(request, payload, route, webhook.clone())),
            )
        })
    };
    // More than two workers add only memory.
    let server = HttpServer::new(app)
        .workers(2)
        .worker_max_blocking_threads(1)
        .keep_alive(KEEP_ALIVE)
        .tcp_nodelay(true)
        .max_connection_rate(HANDSHAKES);
    Ok(server.disable_signals().shutdown_timeout(5).listen_rustls_0_23(listener, tls)?.run())
}

/// Serves `/healthz`, `/readyz` and `/metrics`. `obstacle` says what keeps the replica from being ready.
pub fn status(
    listener: TcpListener,
    metrics: Arc<Metrics>,
    obstacle: impl Fn() -> Option<&'static str> + Clone + Send + 'static,
) -> io::Result<Server> {
    let app = move || {
        let metrics = metrics.clone();
        let obstacle = obstacle.clone();
        let ready = move || {
            std::future::ready(match obstacle() {
                None => HttpResponse::Ok().body("ok\n"),
                Some(obstacle) => HttpResponse::ServiceUnavailable().body(format!("{obstacle}\n")),
            })
        };
        let encode = move || {
            let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
            std::future::ready(HttpResponse::Ok().content_type(format).body(metrics.encode()))
        };
        App::new()
            .route("/healthz", web::get().to(|| std::future::ready("ok\n")))
            .route("/readyz", web::get().to(ready))
            .route("/metrics", web::get().to(encode))
    };
    Ok(HttpServer::new(app).workers(1).disable_signals().shutdown_timeout(0).listen(listener)?.run())
}
