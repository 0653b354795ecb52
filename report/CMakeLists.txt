jdiag_require(jansson libjansson-dev)
jdiag_require(sodium libsodium-dev)
jdiag_folder(report jdiag_analysis jdiag_core system::jansson system::sodium)

# The scripts share one scope, and nothing runs before all of them have been read.
set(web ${CMAKE_CURRENT_SOURCE_DIR}/page/web)
file(GLOB scripts CONFIGURE_DEPENDS ${web}/*.js)
jdiag_embed(jdiag_report jdiag_page_html ${web}/page.html)
jdiag_embed(jdiag_report jdiag_page_css ${web}/page.css)
jdiag_embed(jdiag_report jdiag_page_js ${scripts})
