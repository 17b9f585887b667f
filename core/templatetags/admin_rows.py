from django import template

from core.admin import rows

register = template.Library()
register.inclusion_tag("admin/change_list_results.html", name="result_table")(rows.table)
