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
