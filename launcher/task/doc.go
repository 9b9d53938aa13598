// Package task runs the commands that may read what the agent can't: the policy's tasks, which are
// fixed, and its tools, which the agent types as usual.
//
// Each run gets a sandbox of its own, beside the agent's and not within it, so the agent can't reach
// its memory or its descriptors. A task shares nothing with the session, and gives one result
// ([Runner.Run]). A tool shares its temporary directory, sockets and ports, and streams its output
// ([Runner.ServeTool]).
package task
