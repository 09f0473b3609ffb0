// Requests to the playground server (see workspace.py). A failed request resolves to an object with an `error`.

async function sendRequest(action, request) {
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) };
    return await (await fetch(action, options)).json();
  } catch {
    return {
      error: `The server does not answer. Start \`spacebound play\` again, with \`--port ${location.port || 80}\`.`,
    };
  }
}

// Wraps the asynchronous `task` so that its runs never overlap. Calls during a run are coalesced into one more run.
function coalesceCalls(task) {
  let activePromise, rerunRequested;
  const runUntilIdle = async () => {
    do {
      rerunRequested = false;
      await task();
    } while (rerunRequested);
  };
  return () => {
    rerunRequested = true;
    return (activePromise ??= runUntilIdle().finally(() => (activePromise = undefined)));
  };
}
