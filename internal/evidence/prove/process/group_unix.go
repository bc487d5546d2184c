//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// runInGroup runs cmd in a process group of its own, led by a shell that kills the group when its input closes.
// The system closes that input however this process ends, so even kill -9 leaves no looping mutant behind.
func runInGroup(cmd *exec.Cmd) error {
	leader := exec.Command("/bin/sh", "-c", "read line; kill -s KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := leader.StdinPipe()
	if err != nil {
		return err
	}
	if err := leader.Start(); err != nil {
		return err
	}
	defer func() {
		_ = input.Close()
		_ = leader.Wait() // It always ends by its own signal.
	}()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader.Process.Pid}
	cmd.Cancel = func() error { return syscall.Kill(-leader.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
