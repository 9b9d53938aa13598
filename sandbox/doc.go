// Package sandbox confines a command to a policy, with Landlock and a seccomp supervisor.
//
//	the caller      unconfined; [Start] builds the Landlock rulesets
//	 └─ supervisor   this program again: inside the outer wall, privileges dropped, a subreaper
//	     └─ command   a nested Landlock domain and the seccomp filter
//
// [NewPlan] probes the kernel and picks a [Mode]. [Start] and then supervise, in stage_linux.go,
// show the order of a launch. The system calls are tabled in internal/supervisor. The caller can
// answer some of them itself: see package callout.
package sandbox
