jdiag_require(z zlib1g-dev)
jdiag_require(jansson libjansson-dev)
jdiag_folder(formats jdiag_heap jdiag_core system::z system::jansson)
