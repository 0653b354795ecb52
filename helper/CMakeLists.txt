jdiag_folder(helper jdiag_proc jdiag_arch jdiag_core)
