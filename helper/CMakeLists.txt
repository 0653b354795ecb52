jdiag_folder(helper jdiag_proc jdiag_core)
