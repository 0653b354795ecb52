jdiag_require(jansson libjansson-dev)
jdiag_require(sodium libsodium-dev)
jdiag_folder(push jdiag_formats jdiag_core system::jansson system::sodium)
