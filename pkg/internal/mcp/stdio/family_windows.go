package stdio

import (
	"fmt"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// family is a process with all that it starts: one job object, which Windows
// ends when its only handle closes, however the gateway dies.
type family struct {
	job windows.Handle
}

func startFamily(cmd *exec.Cmd) (*family, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("making a job object: %w", err)
	}
	f := &family{job: job}
	// Suspended, the process can start no child before it is in the job.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_SUSPENDED}
	if err := cmd.Start(); err != nil {
		f.release()
		return nil, err
	}
	if err := f.adopt(uint32(cmd.Process.Pid)); err != nil { //nolint:gosec // Windows process ids are 32 bits.
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		f.release()
		return nil, fmt.Errorf("tying the process to the gateway: %w", err)
	}
	return f, nil
}

// adopt puts a suspended process in the job and lets it run.
func (f *family) adopt(pid uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	set := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject")
	//nolint:gosec // The system call takes a pointer, and Call keeps it in place.
	if ok, _, err := set.Call(uintptr(f.job), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	if err := windows.AssignProcessToJobObject(f.job, handle); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(handle)); status != 0 {
		return fmt.Errorf("resuming the process: status %#x", status)
	}
	return nil
}

// Windows has no request to stop that is gentler than the closed input.
func (f *family) terminate() { f.kill() }

func (f *family) kill() { _ = windows.TerminateJobObject(f.job, 1) }

// release follows kill, and ends the family's use.
func (f *family) release() { _ = windows.CloseHandle(f.job) }
