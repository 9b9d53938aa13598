package sandbox

import (
	"errors"

	"ackit/guard"
)

var (
	// ErrEnded means that the session ended before it could act on a request.
	ErrEnded = errors.New("the session has ended")
	// ErrFixedPolicy is the answer to SetPolicy where the kernel alone enforces the policy.
	ErrFixedPolicy = errors.New("in landlock mode the kernel fixes the policy at launch; start the session again")
)

// Policy returns the policy in force.
func (s *Session) Policy() *guard.Policy { return s.policy.Load() }

// SetPolicy replaces the policy. Each call that starts after it returns is judged by the new one,
// and each earlier call wholly by the old one or wholly by the new one. Files that are already open
// stay open. On an error the old policy stays. It does not wait for calls in progress, so it may be
// used while one is held up.
func (s *Session) SetPolicy(policy *guard.Policy) error {
	if !s.plan.Mode.supervised() {
		return ErrFixedPolicy
	}
	s.updating.Lock()
	defer s.updating.Unlock()
	if policy.Session != s.Policy().Session {
		return errors.New("the policy was loaded for another session")
	}
	if err := checkNetworkChange(&s.Policy().Network, &policy.Network); err != nil {
		return err
	}
	select {
	case <-s.ended:
		return ErrEnded
	default:
	}
	helperPaths, newHelper, err := s.extendWall(policy)
	if err != nil {
		return err
	}
	if err := s.sendAndWait(request{Policy: policy, NewHelper: newHelper}); err != nil {
		return err
	}
	if newHelper {
		s.helperPaths = helperPaths
	}
	s.policy.Store(policy)
	return nil
}

// checkNetworkChange refuses the restrictions that are put on a socket when it is made, since they
// would not hold for those that the session has already.
func checkNetworkChange(old, next *guard.Network) error {
	for _, exempt := range []bool{false, true} {
		if next.Restricts(exempt) && !old.Restricts(exempt) || next.ListensOnLoopback(exempt) && !old.ListensOnLoopback(exempt) {
			return errors.New("an open network can't be restricted while the session runs; start it again")
		}
	}
	return nil
}
