jdiag_folder(watch jdiag_push jdiag_retention jdiag_report jdiag_analysis jdiag_redact
             jdiag_collectors jdiag_core)
