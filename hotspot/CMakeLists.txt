jdiag_folder(hotspot jdiag_proc jdiag_heap jdiag_arch jdiag_core)
